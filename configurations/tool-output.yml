# How findings are read from a failed command's log. The patterns are verbose regular expressions.
#
# A format's "block" is the text about one failure, or one file. What a format has matched, later ones do not see.
# "place" is searched for in the block, and of the places that are in the commit, "take" says which become findings.
# If the log has a match for "after", only the blocks after the last such match count.
# The groups file, line, message, level, test and package may stand in any of a format's patterns.
formats:
  # pytest's list of warnings, and the logs of Go's tests that did not fail.
  - block: ^=+\ warnings\ summary.*\n(?:(?!===|--\ Docs).*\n)*+
    take: none
  - block: ^===\ RUN.*\n(?:\ +.*\n)*+---\ (?:PASS|SKIP).*\n
    take: none

  # pytest. What a test printed is no part of its traceback.
  - block: ^-+\ Captured\ .*\n(?:(?!_+\ [^_\ ].*\ _+$|=+\ .*\ =+$).*\n)*+
    take: none
  - block: ^_+\ (?P<test>[^_\ ].*)\ _+\n(?:(?!_+\ [^_\ ].*\ _+$|=+\ .*\ =+$).*\n)*+
    place: ^(?P<file>[^\s:][^:\n]*+):(?P<line>\d{1,9}):(?:\ |$)
    message: (?:^E(?:\ ++(?P<message>.*))?\n)++
    take: last

  # unittest, with the errors that led to the last one. Then Python's own traceback, but for those that tests handled.
  - block: >-
      ^(?:FAIL|ERROR):\ (?P<test>\S+).*\n(?:.*\n)?-{20,}\n(?:ImportError:.*\n)?
      Traceback.*\n(?:\ .*\n)*+.*\n(?:\n(?:During\ handling|The\ above\ exception).*\n\nTraceback.*\n(?:\ .*\n)*+.*\n)*+
    place: &python_frame ^\ +File\ "(?P<file>[^"\n]+)",\ line\ (?P<line>\d{1,9})
    message: &python_error ^Traceback\ \(most\ recent\ call\ last\):\n(?:\ .*\n)*+(?P<message>.*)
    take: last
  - block: *python_error
    place: *python_frame
    take: last
    after: ^Ran\ \d+\ tests?\ in\ \d

  # Go: a panic, and then a package's failed tests.
  - block: ^(?P<message>panic:\ .*)\n(?:(?!panic:|FAIL\b|ok\s).*\n)*+
    place: ^\t(?P<file>.+\.go):(?P<line>\d{1,9})
  - block: ^(?:===\ RUN|---\ FAIL:)(?:(?!FAIL\t|ok\s).*\n)++(?:FAIL\t(?P<package>\S+))?
    place: >-
      (?:^\ *+(?:---\ FAIL:|===\ (?:RUN|NAME|CONT))\ +(?P<test>\S+).*\n)?
      ^\ ++(?P<file>\S+\.go):(?P<line>\d{1,9}):\ ?(?P<message>.*)(?:\n\ {8}(?!\ *(?:\S+\.go:\d|---\ ))(?P<message>.*))*+
    take: all

  # Rust: a test that panicked. Then the compiler, and ruff, whose message stands above an arrow to its place.
  - block: >-
      ^thread\ '(?P<test>.*)'(?:\ \(\d+\))?\ panicked\ at\ (?P<file>.+):(?P<line>\d{1,9}):\d+:\n
      (?:(?!note:|stack\ backtrace:|thread\ ')(?P<message>.+)\n)*+
  - block: ^(?:note|help):.*\n\ *-->.*
    take: none
  - block: ^(?P<message>\S.*)\n\ *-->\ (?P<file>.+):(?P<line>\d{1,9}):\d+$

  # ESLint, which lists problems under their file.
  - block: ^(?P<file>\S.*)\n(?:\ +\d+:\d+\ +(?:error|warning)\ .*\n)++
    place: ^\ +(?P<line>\d{1,9}):\d+\ +(?P<level>error|warning)\ +(?P<message>.*)
    take: all

  # Jest, Vitest and Node's runner, and then any other error with a JavaScript stack.
  - block: ^\ *●\ Console\n(?:(?!\ *●\ |\S).*\n)*+
    take: none
  - block: ^\ *●\ (?P<test>.*)\n(?:(?![\ >]*\d+\ \||\ *at\ |\ *●\ |\S)(?P<message>.*)\n)*+(?:(?!\ *●\ |\S).*\n)*+
    place: &javascript_frame ^\ *+(?:at|❯)\ (?:.*?\ \(?)??(?P<file>[^\s(]+):(?P<line>\d{1,9}):\d+\)?$
  - block: ^\ FAIL\ +(?:.*?\ >\ (?P<test>.*)|.*)\n(?P<message>\w*Error\b.*)\n(?:(?!⎯|\ FAIL\ ).*\n)*+
    place: *javascript_frame
  - block: ^\ *+not\ ok\ \d+\ -\ (?P<test>.*)\n\ +---\n(?:(?!\ +\.\.\.$)\ .*\n)*+
    place: (?:\(|location:\ ')(?P<file>(?:file://)?/.+):(?P<line>\d{1,9}):\d+[)']$
    message: ^\ +error:\ (?:\|-\n)?(?P<message>.*)
    take: last
  - block: ^\ *+(?P<message>\w*Error\b.*)\n(?:(?!\ *+(?:at\ |\w*Error\b)).*\n){0,30}+(?:\ +at\ .*\n)++
    place: *javascript_frame

  # tsc, plain and pretty.
  - block: ^(?P<file>[^\s(][^\n]*?)\((?P<line>\d{1,9}),\d+\):\ (?P<message>.+)
  - block: ^(?P<file>[^\s:][^:\n]*+):(?P<line>\d{1,9}):\d+\ -\ (?P<message>.+)

  # FILE:LINE[:COLUMN]: MESSAGE
  - block: ^[\ \t]*+(?:vet:\ )?(?P<file>[^\s:][^:\n]*+):(?P<line>\d{1,9})(?::\d+)?:\ +(?P<message>.+)

# How a message that is not an error begins.
severities:
  medium: (?i)warn(ing)?\b
  info: (?i)(note|info|hint)\b

# A frame in the stack trace of a JUnit report.
frame: >-
  File\ "(?P<file>[^"\n]+)",\ line\ (?P<line>\d{1,9}) | (?<![^\s(])(?P<file>(?:file://)?[^\s():]++):(?P<line>\d{1,9})

# The line of a log that is most worth keeping: where the first match ends, of the first pattern that has one.
failures:
  - ^(FAIL|ERROR):\ \S+\ \(.*\n(.*\n){1,3}?Traceback.*\n(\ .*\n)*\S
  - >-
    ^E\ {3} | ^\ *---\ FAIL: | \ panicked\ at\  | ^\ *●\ (?!Console) | ^\ *not\ ok\  | ^panic:\  | ^\ *AssertionError\b
  - ^[\ \t]*[\w.]*(Error|Exception)\b | ^error\b | :\ error\b | ^\W{0,4}FAIL
