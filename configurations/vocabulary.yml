# How people write, whatever their routing table says. A repository cannot replace this file.

# A signal on the left also matches the words on the right, and their inflections.
forms:
  attack: [attacker]
  auth: [authenticate, authentication, authorize, authorise, authorization, authorisation,
         unauthenticated, unauthorized, unauthorised, oauth, oauth2, authn, authz]
  broken: [break, broke]
  bug: [bugfix]
  config: [configuration, configure]
  configuration: [config, configure]
  dependency: [dep]
  deploy: [deployment]
  doc: [document, documentation]
  docs: [doc, document, documentation]
  document: [doc, documentation]
  documentation: [doc, document]
  encrypt: [encryption, decrypt, decryption]
  encryption: [encrypt, decrypt, decryption]
  fail: [failure]
  fix: [bugfix, hotfix]
  impersonate: [impersonation]
  implement: [implementation]
  migrate: [migration]
  migration: [migrate]
  optimize: [optimise, optimization, optimisation]
  reorganize: [reorganise]
  sanitize: [sanitise, sanitization, sanitisation, unsanitized]
  security: [insecure]
  simplify: [simplification]
  slow: [slower, slowly, slowness]
  vulnerability: [vuln, vulnerable]
  write: [wrote, written]

# Words that look like an inflection of a shorter one, and are not.
not_inflections: [news, secreted, dosed]

# Signals that count even when a long commit body says them only once.
unmistakable: [cve, ghsa, vulnerability, xss, csrf, ssrf, xxe, redos, rce, idor, cwe, attack, malicious, exploit]

# Words that may stand before a request's leading verb.
courtesies: [please, can, could, would, you, we, i, should, must, need, want, like, to, let, s, lets, us]

# Prefixes that people write for a Conventional Commits type.
commit_type_aliases:
  bug: fix
  bugfix: fix
  dependencies: deps
  doc: docs
  documentation: docs
  feature: feat
  fixes: fix
  hotfix: fix
  performance: perf
  refactoring: refactor
  testing: test
  tests: test

# What a type means where no type of the table lists it in commit_types: the first name that the table has.
usual_task_types:
  feat: [feature, feat]
  fix: [bug_fix, bugfix, bug, fix]
  perf: [performance, perf]
  refactor: [refactor, refactoring]
  docs: [documentation, docs]
  test: [testing, test, tests]
  deps: [dependencies]
  ci: [config_change, ci, infrastructure]
  build: [config_change, build, dependencies]
  chore: [maintenance, chore]
  style: [maintenance, style]
  revert: [bug_fix]
  security: [security]
