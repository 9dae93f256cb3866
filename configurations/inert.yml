# How to know a change that cannot alter behaviour. A repository cannot replace this file.
# "files" are globs. In a regular expression white space is ignored, and ^ is the start of a line.

# Prose, besides the documentation paths of the routing table.
prose:
  - /.github/{ISSUE_TEMPLATE,PULL_REQUEST_TEMPLATE,FUNDING.yml}
  - /{.mailmap,.git-blame-ignore-revs,CITATION.cff,.all-contributorsrc}
  - /{LICENCE,MIT-LICENSE,UNLICENSE}{,.txt}
  - "{AUTHORS,CONTRIBUTORS,MAINTAINERS,THANKS,CREDITS}{,.txt}"
  - "*.{rdoc,mdown,asciidoc,textile}"
# A document's name also matches a folder, such as src/news/. Of what is in one, only text and release notes are prose.
named_like_prose:
  - "{README,CHANGELOG,CHANGES,HISTORY,NEWS,AUTHORS,CONTRIBUTORS,MAINTAINERS,THANKS,CREDITS,NOTICE,COPYING,LICENSE}/"
  - "!/{doc,docs,documentation,man}/"
  - "!*.{md,mdx,markdown,rst,adoc,rdoc,txt,bugfix,feature,doc,removal,misc}"
# Text that a program or an agent obeys, however it is named.
instructions: ["{prompts,templates}/", /configurations/, "{AGENTS,CLAUDE,GEMINI,SKILL}.md", "*{instructions,prompt}.md"]

images: ["*.{png,jpg,jpeg,gif,webp,avif,bmp,ico,tiff}"]
# How an image starts that git shows as text, or the pointer to one. Other text under such a name could be a script.
image_start: \A\n@@.*\n[-+\ ](\\x89PNG | \\xff\\xd8 | GIF8 | RIFF | version\ \S+git-lfs)
drawings: ["*.svg"]
translations: >-
  \.(po|pot|xlf|xliff|arb|strings|stringsdict|ftl)$ | /values-[\w+-]+/strings\.xml$ | \.[a-z]{2}(-\w+)?\.resx$
  | (^|/)[Mm]essages_[a-z]{2}(_\w+)?\.properties$
  | (^|/)(_?locales?|i18n|l10n|langs?|translations?)/(.*[/.])?[a-z]{2}([-_][A-Za-z]{2,4})*(/[^/]+)?\.(json|ya?ml|toml|properties)$
# What makes a drawing or a translation run.
active_content: '(?i) <(\w+:)?(script|iframe|foreignObject) | <!ENTITY | javascript: | \bon[a-z]+\s*= | <% | !ruby/ | !!python'
# Characters that end a line for some compilers only, or make text read otherwise than it runs.
deceptive_characters: '\r(?!\n|\Z) | [\x00\x85\u2028\u2029\u202a-\u202e\u2066-\u2069] | \\u+000[aAdD] | \\u+002[aAfF]'

versions:
  manifests:
    - "{requirements*,constraints*}.{txt,in}"
    - requirements/*.{txt,in}
    - "{pyproject.toml,setup.cfg,Pipfile,package.json,composer.json,Gemfile,go.mod,Cargo.toml,pom.xml}"
    - "{libs.versions.toml,build.gradle,build.gradle.kts,*.{cs,fs,vb}proj,Directory.Packages.props,.pre-commit-config.yaml}"
    - "!{Pipfile,Gemfile}/"
  # The manifests that have one requirement a line, and comments after a #.
  pip_files: ["*.{txt,in}"]
  # In a manifest, only a number in one of these places is a version, and only on a line that names no address.
  declared: >-
    (?P<before> ["'][v=]? | [=~<>]=\ ? | ["'\ ,][\^~<>]>?\ ? | \ v(?=\d+\.\d+\.) | [vV]ersion(Prefix)?> | [\w.-]:[\w.-]{1,99}: | ^version\ =\  | \brev:\ v?)
    (?P<version> \d+(\.\d+)+[\w.+-]* | (?<=[\^~=<>])\d+\b )
  address: ':// | \b(git|github|file|npm|url)\ ?[:=+] | =>\ *[\w.] | "[\w-]+/[\w.-]+\#'
  locked: (?<![\d.]) \d+(\.\d+)+ ([-+.]?(a|b|rc|alpha|beta|dev|post|pre|next|incompatible)[.\d]*)? (-[\d.]{14,}-[0-9a-f]{12} | -\d{1,3}\b)?
  # What a lock file says of a release's files, which changes with every version.
  checksum: >-
    \bsha\d+[-:][\w+/=]+ | \bh1:[\w+/=]+ | (?<=checksum)\W+[0-9a-z/]{32,} | (?<=\.tgz)\#[0-9a-f]{40}
    | (?<=/packages/)[0-9a-f/]{66} | -[\w.]+-\w+-[\w.]+\.whl | ,\ size\ =\ \d+ | ,\ upload.time\ =\ "[^"]+"
    | ((?<="reference":\ ")|(?<=/zipball/))[0-9a-f]{40} | (?<="time":\ ")[^"]+ | \ \\$
  # A digest of the manifest itself.
  own_digest: ^\W*content.hash\b
  # Maven's release plug-in rewrites these lines of a manifest with each version.
  release_stamp: >-
    \s* ( <tag> (HEAD | [a-z][\w-]*-\d+(\.\d+)+) </tag>
    | <project\.build\.outputTimestamp> [\dTZ:-]+ </project\.build\.outputTimestamp> ) \s*
  # A line that states the project's own version, and does nothing else.
  own_version:
    - files: ["*"]
      line: >-
        \s* ((export|pub|public|static|final|const|var|String)\ )* (\w+_VERSION\ =\ )? (__version__|VERSION|Version)
        (:\ &?str(ing)?)? \ +=\ + ["']v? (?P<version>\d+\.\d+\.\d[\w.+-]*) ["'] (\.freeze)? ;? \s*
    - files: [setup.py, "*.gemspec", gradle.properties]
      line: \s* ((s|spec|gem)\.)? (version|VERSION_NAME)\ *=\ * ["']? (?P<version>\d+(\.\d+)+[\w.+-]*) ["']? ,? \s*
    - files: ["*.props"]
      line: \s* <Version(Prefix)?> (?P<version>\d+(\.\d+)+[\w.+-]*) </Version(Prefix)?> \s*
    - files: [VERSION, version.txt]
      line: v? (?P<version>\d+(\.\d+)+[\w.+-]*) \s*
    - files: [.bumpversion.cfg, .bumpversion.toml]
      line: current_version\ =\ "? (?P<version>\d+(\.\d+)+[\w.+-]*) "? \s*
    - files: [bower.json, deno.json, jsr.json]
      line: &json_version \s* "version":\ " (?P<version>\d+(\.\d+)+[\w.+-]*) ",? \s*
    - files: [lib.rs]
      line: \#!\[doc\(html_root_url\ =\ "https://docs\.rs/[\w-]+/ (?P<version>\d+(\.\d+)+) /?"\)\] \s*
  # Outside a manifest, a line that names the release of something that the project uses.
  pinned:
    # A commit's id is no version: GitHub serves any fork's commits under the action's own name. Nor is a whole
    # workflow an action, since it can inherit every secret.
    - files: ["/.github/workflows/*.{yml,yaml}", "action.{yml,yaml}"]
      line: >-
        \s* (-\ +)? uses:\ + ["']? [\w-]+/[\w.-]+ (/[\w-]+)* @v? (?P<version>\d{1,4}(\.\d{1,4}){0,2}) ["']? (\ +\#.*)? \s*
    - files: [dotnet-tools.json, /global.json]
      line: *json_version
    - files: [gradle-wrapper.properties]
      line: distributionUrl=https\\?://services\.gradle\.org/distributions/gradle- (?P<version>\d+(\.\d+)+) -(bin|all)\.zip \s*
    - files: ["*.gemspec"]
      line: >-
        \s* \w+\.add_(runtime_|development_)?dependency [\ (]+ ["'][\w-]+["'],\ * ["'](~>|>=|=)?\ *
        (?P<version>\d+(\.\d+)*) ["'] \)? \s*
    - files: [setup.py, tox.ini]
      line: \s+ ["']? [\w.\[\]-]+ \ ?[=~>]=\ ? (?P<version>\d+(\.\d+)*) (["'],?)? \s*

tests:
  # These set up other tests, and so can weaken them.
  set_up: ["conftest.py", "__mocks__/", ".*", "*.{ini,cfg,toml,pth}", "{site,user}customize.py", "*.config.*", "*setup*"]
  affects_others: >-
    \b( only\b(?<=\.only) | f(it|describe)\( | (focus|autouse|TestMain|pytest_\w+|pytestmark|sys\.modules|func\ init)\b
    | (os|sys|process)\._?[eE]xit\b )
  # Beside tests that are there, so do these.
  affects_neighbours: (?i) \b(set_?up|tear_?down|(before|after)_?(each|all|class))\w* | ^\W*(before|after)\b | \#!?\[cfg\((?!test\))
  # What may be added to a file of tests: a node of one of these types, or a statement that starts like a test or an assertion.
  definitions: >-
    ^((function|class|decorated)_definition | (function|method|class|type)_declaration | (function|struct|mod)_item
    | method | class | import_\w+ | (namespace_)?use_declaration | using_directive | preproc_include)$
  statements: >-
    (it|test|describe|context|specify|t\.Run|TEST\w*)(\.each)?(\(|\ ['"]) | \#\[(\w+::)?test\] | (const|var)\ \w+\ =\ require\(
    | require\ ['"][\w/-]+['"]\Z | \w*test!\(
    | (self\.|\$this->)?(?i:assert|expect|refute)[\w.]*!?(\(|\ (?!\W?=))

# A comment that a compiler, a test runner or a linter obeys is code.
directives: >-
  \A\#! | -\*- | coding[:=] | \A//(go:|line\ |export\ |extern\ |\ ?\+\w) | \A///\s*<(reference|amd) | \A/\*[!\#@] | \A//[\#@]
  | \b(noqa|nosec|nosemgrep|nolint|NOLINT\w*|NOSONAR|pragma|eslint|tslint|jshint|istanbul|[cv]8\ ignore|shellcheck|gitleaks)\b
  | \A\W+(type|pyright|mypy|pylint|ruff|flake8|rubocop|cython|distutils|typed|syntax|lint|phpcs|checkov|renovate):
  | \b(frozen_string_literal|biome-ignore|deno-lint|webpack[A-Z]\w+|sourceMappingURL|(?i:falls?\ ?thr(u|ough))) | \A\#(SBATCH|cloud-config)
  | @(ts-|jsx|flow|vite|vitest|jest|ngInject|__PURE__|psalm|phpstan|codeCoverage) | >>> | \\\s*\Z | \?> | \?\?/

# A changed line that matches this, and is no comment, is taken for code without parsing its file.
surely_code: >-
  ^(?!\s*(\#|//|/?\*|>>>|\.\.\ |:\w)) (.*[;{}(\[] | \s*[\w.\[\]"']+\ [-+|:]?=\ .* | \s*[\w.]+\(.*\),? | \s*(import\ [\w.]+|from\ \S+\ import\ .*)
  | \s*(def|class|if|elif|for|while|with|except)\ .*: | "[^"]+":\ .* | ["'](?!["']{2}).*["'][,)]* | (-\ )?[a-z_-]+:\ [^\s:]+
  | (return|raise|assert|const|var)\ \S*([_.(].*|\ =.*)? | @[\w.]+\(.*\) )\s*$

# package: the tree-sitter grammar, and its function if that is not "language".
# comments: all that may be one. A file that changes elsewhere, and not just in layout, is taken for code without parsing it.
# test_module: the attribute that keeps a module out of the product. examples: those in comments, which run as tests.
# lists: the nodes in which a last comma means nothing. code_comments: in a file that has one of these, every comment is code.
languages:
  - files: ["*.{py,pyi}"]
    package: tree_sitter_python
    comments: \#.* | """(?s:.*?)(?:"""|\Z) | '''(?s:.*?)(?:'''|\Z) | \n[\ \t]*["'][^"'].*["']\r?$
    lists: [argument_list, parameters, list, set, dictionary, import_from_statement]
    code_comments: [__doc__, getdoc(, "# /// script", import ply, from ply]
    indentation_is_code: true
    has_docstrings: true
    has_two_quotes: true
    has_idle_parentheses: true
  - &javascript
    files: ["*.{js,jsx,mjs,cjs}"]
    package: tree_sitter_javascript
    comments: &slashes //.* | /\*(?s:.*?)(?:\*/|\Z)
    lists: [arguments, formal_parameters, array, object, object_pattern, named_imports, export_clause, enum_body]
    has_two_quotes: true
    has_optional_semicolons: true
  - {<<: *javascript, files: ["*.{ts,mts,cts}"], package: tree_sitter_typescript.language_typescript}
  - {<<: *javascript, files: ["*.tsx"], package: tree_sitter_typescript.language_tsx}
  - files: ["*.go"]
    package: tree_sitter_go
    comments: *slashes
    lists: [argument_list, parameter_list, literal_value]
    code_comments: ['import "C"', "\t\"C\"\n", "// Output:", "// output:", "// Unordered output:"]
  - files: ["*.rs"]
    package: tree_sitter_rust
    comments: *slashes
    lists: [
      arguments, parameters, array_expression, field_declaration_list, field_initializer_list, enum_variant_list, use_list,
      match_arm, where_clause,
    ]
    test_module: "#[cfg(test)]"
    examples: (```|~~~) (?s:.*?) (\1|\Z)
    directives: \A(//[/!]|/\*[*!]) (?s:.*) (``` | ~~~ | [;{}]\s*$ | \bassert)  # An example in the documentation is a test.
  - {files: ["*.java"], package: tree_sitter_java, comments: *slashes}
  - {files: ["*.{kt,kts}"], package: tree_sitter_kotlin, comments: *slashes, lists: [value_arguments, function_value_parameters]}
  - {files: ["*.cs"], package: tree_sitter_c_sharp, comments: *slashes}
  - {files: ["*.c"], package: tree_sitter_c, comments: *slashes}
  - {files: ["*.{h,cc,cpp,cxx,hpp,hh}"], package: tree_sitter_cpp, comments: *slashes}
  - files: ["*.{rb,rake,gemspec}"]
    package: tree_sitter_ruby
    comments: \#.* | =begin(?s:.*?)(?:=end|\Z)
    lists: [array, hash]
    has_two_quotes: true
  - files: ["*.php"]
    package: tree_sitter_php.language_php
    comments: \#.* | //.* | /\*(?s:.*?)(?:\*/|\Z)
    lists: [arguments, array_creation_expression]
    directives: '@([A-Z]|test|dataProvider|depends|group|requires)'  # Frameworks read annotations.
  - {files: ["*.{sh,bash}"], package: tree_sitter_bash, comments: '\#.*'}
  - {files: ["*.css"], package: tree_sitter_css, comments: *slashes}
  - {files: ["*.{yml,yaml}"], package: tree_sitter_yaml, comments: '\#.*', indentation_is_code: true}
  - {files: ["*.toml"], package: tree_sitter_toml, comments: '\#.*', lists: [array]}
  - {files: ["*.json"], package: tree_sitter_json, comments: *slashes}
