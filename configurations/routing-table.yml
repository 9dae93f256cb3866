# Globs read as in .gitignore, with {a,b} and in any letter case. Order breaks ties between types.
version: 1

classification:
  task_types:
    security:
      # Only words that seldom mean anything else: "token", "session" and "permission" are not here.
      signals:
        - security
        - vulnerability
        - CVE
        - GHSA
        - auth
        - secret
        - credential
        - password
        - access control
        - privilege escalation
        - encryption
        - exploit
        - XSS
        - cross-site
        - CSRF
        - SSRF
        - XXE
        - ReDoS
        - denial of service
        - SQL injection
        - command injection
        - shell injection
        - code injection
        - header injection
        - remote code execution
        - arbitrary code
        - path traversal
        - directory traversal
        - open redirect
        - prototype pollution
        - request smuggling
        - timing attack
        - buffer overflow
        - use after free
        - double free
        - overrun
        - heap overflow
        - integer overflow
        - overflow check
        - out of bounds read
        - out of bounds write
        - OOB
        - argument injection
        - HTML injection
        - CRLF injection
        - template injection
        - log injection
        - decompression bomb
        - zip slip
        - catastrophic backtracking
        - resource exhaustion
        - memory exhaustion
        - DoS
        - RCE
        - IDOR
        - CWE
        - clickjacking
        - attack
        - malicious
        - untrusted
        - user controlled
        - crafted
        - spoof
        - sanitize
        - harden
        - secure
        - bypass
        - SSH key
        - HTML escaping
        - escape HTML
        - permission check
        - access check
        - access token
        - session token
        - RBAC
        - 2FA
        - MFA
        - two-factor
        - TOTP
        - JWT
        - CSP
        - certificate verification
        - hostname verification
        - cross-origin
        - sensitive data
        - sensitive information
        - information disclosure
        - zipslip
        - arbitrary file
        - sandbox escape
        - DNS rebinding
        - cache poisoning
        - brute force
        - hijack
        - impersonate
        - tamper
        - forgery
        - admin only
        - missing permission
        - ACL
        - allowlist
        - API key
        - private key
        - redact
        - OIDC
        - SAML
        - TLS
        - signature verification
        - verify signature
        - constant time
        - CORS
        - origin check
        - X-Forwarded
        - nosniff
        - innerHTML
        - validate path
        - path validation
        - follow symlink
        - unbounded
        - limit size
        - size limit
        - merge commit from fork  # GitHub's subject for a fix from an advisory's private fork.
      commit_types: [security, sec]
      paths:
        - "{auth,authn,authz,authentication,authorization,oauth,oauth2,security,crypto,secrets}/"
        - "{auth,authentication,authorization,oauth,oauth2,security,crypto,csrf,jwt}.*"
        - "{acl,cors,password,permissions,rbac,sanitize,sanitizer}.*"
        - "{acl,cors,oidc,rbac,saml}/"
        - "{auth,oauth}[_-]*"
        - "*[_-]auth.*"
        - "*{Authentication,Authenticator,Authorization,Authorizer,SecurityConfig}*.{java,kt,cs}"
        - "Auth{Controller,Filter,Guard,Middleware,Provider,Service}.*"
        - CODEOWNERS
        - "!*.{md,mdx,rst,adoc,png,svg}"
      default_pipeline: security-review
      default_agents: [ciso, senior-dev]
      always_include: [ciso]
      complexity: high
      requires_plan: true

    # A workflow runs with the repository's secrets, so the security reviewer reads it. Most edits to one are routine,
    # though, and need neither a plan nor the whole security pipeline.
    workflow:
      paths: ["/.github/{workflows,actions}/", /.gitlab-ci.yml, "!*.md"]
      default_pipeline: bug-fix
      default_agents: [senior-dev]
      always_include: [ciso]
      complexity: medium
      requires_plan: false

    feature:
      signals: [add, implement, introduce, create, feature, add support, allow, enable]
      commit_types: [feat]
      default_pipeline: full-feature
      default_agents: [cto, senior-dev]
      complexity: high
      requires_plan: true

    architecture:
      signals: [architecture, redesign, rearchitect, system design, microservice, monolith, scalability]
      default_pipeline: full-feature
      default_agents: [cto, vp-architecture, senior-dev]
      always_include: [vp-architecture]
      complexity: high
      requires_plan: true

    performance:
      signals: [performance, perf, optimize, speed up, slow, faster, latency, throughput, memory usage]
      commit_types: [perf]
      default_pipeline: performance
      default_agents: [sre-lead, senior-dev]
      complexity: medium
      requires_plan: true

    refactor:
      signals: [refactor, restructure, reorganize, simplify, clean up, rename, extract, deduplicate, dead code]
      commit_types: [refactor]
      default_pipeline: refactor
      default_agents: [senior-dev, code-reviewer]
      complexity: medium
      requires_plan: false

    bug_fix:
      signals:
        [fix, bug, crash, broken, regression, repair, incorrect, wrong, fail, panic, not working, not responding]
      commit_types: [fix, revert]
      default_pipeline: bug-fix
      default_agents: [senior-dev]
      complexity: low
      requires_plan: false

    testing:
      signals: [test, add test, write test, fix test, unit test, coverage, flaky]
      commit_types: [test]
      only_paths:
        - "{test,tests,testdata,e2e,__tests__,__mocks__,__snapshots__,testFixtures}/"
        - /spec/
        - "**/src/{android,common,functional,integration,js,jvm,native}Test/"
        - "*.{Tests,UnitTests,IntegrationTests}/"
        - "**/spec/**/*_spec.rb"
        - "{test_*,*_test,tests,conftest}.py"
        - "*_test.{go,rs,c,cc,cpp,dart,exs,rb}"
        - "*.{test,spec}.{js,jsx,mjs,cjs,ts,tsx,mts,cts}"
        - tests.rs
        - "*.bats"
      default_pipeline: maintenance
      default_agents: [senior-dev]
      complexity: low
      requires_plan: false

    dependencies:
      signals: [dependency, bump, upgrade, lockfile, requirements.txt]
      commit_types: [deps]
      only_paths:
        - "{requirements*,constraints*}.{txt,in}"
        - requirements/*.{txt,in}
        - "{pyproject.toml,setup.cfg,Pipfile,package.json,pnpm-workspace.yaml,composer.json,Gemfile}"
        - "{go.mod,go.sum,go.work,Cargo.toml,pom.xml,libs.versions.toml,gradle-wrapper.properties}"
        - "*.{gradle,gradle.kts,lock,lockfile}"
        - "{package-lock.json,packages.lock.json,pnpm-lock.yaml,conda-lock.yml,.terraform.lock.hcl}"
        - "{npm-shrinkwrap.json,go.work.sum,Package.resolved,pylock.toml}"
      default_pipeline: maintenance
      default_agents: [senior-dev]
      complexity: low
      requires_plan: false

    documentation:
      signals: [documentation, readme, changelog, docstring, tutorial, typo, fix typo, add documentation]
      commit_types: [docs]
      only_paths:
        - "*.{md,mdx,markdown,rst,adoc}"
        - /{doc,docs,documentation,man}/
        - "{README,CHANGELOG,CHANGES,HISTORY,NEWS,AUTHORS,NOTICE,COPYING,LICENSE}{,.txt}"
        - LICENSE-{MIT,APACHE}
        - "!{AGENTS,CLAUDE,GEMINI,SKILL}.md"
      default_pipeline: light
      default_agents: [senior-dev]
      complexity: low
      requires_plan: false

    config_change:
      signals: [configuration, CI, workflow, Dockerfile, environment variable, linter]
      commit_types: [ci, build]
      only_paths:
        - /.*
        - "{Dockerfile,Dockerfile.*,Makefile,Jenkinsfile,justfile,CMakeLists.txt}"
        - "{docker-compose*,compose}.{yml,yaml}"
        - /*.{yml,yaml,toml,ini,cfg}
        - "{tsconfig*.json,.gitignore,.gitattributes,.editorconfig}"
        - /configurations/
      default_pipeline: maintenance
      default_agents: [senior-dev]
      complexity: low
      requires_plan: false

    maintenance:
      signals: [chore, reformat, housekeeping]
      commit_types: [chore, style]
      default_pipeline: maintenance
      default_agents: [senior-dev]
      complexity: low
      requires_plan: false

  compound_rules:
    - if: [feature, security]
      then: {pipeline: full-feature, always_include: [ciso]}
    - if: [architecture, feature]
      then: {pipeline: full-feature, always_include: [vp-architecture]}

  fallback: {pipeline: bug-fix, agents: [senior-dev], requires_plan: false}

workspace:
  agent_resolution:
    executor: tech-lead
    fallback: vp-onboarding
    org_agents: [cto, ciso, sre-lead, vp-architecture, vp-engineering, vp-platform, vp-research]
    last_resort: staff-engineer
