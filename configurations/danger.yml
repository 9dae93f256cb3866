# What looks dangerous in a diff. A repository cannot replace this file.
#
# A rule looks for something in the code that a file loses or gains. Comments, tests and moved lines are not read.
#   about    What it looks for, as a reason will say it.
#   words    Parts of names: "safe" and "join" are those of safe_join and of safeJoin.
#   pattern  If given, this regex is looked for, in lower case, and only in lines with one of the words.
#            Line breaks in it do not count. If it has groups, only a difference in those is a change.
#   always   "removed", "added" or "changed": that alone calls for the security reviewer, and a change counts as all three.
#            Without it, danger-model.json says how much the rule weighs.
#
# After a change here, train the weights anew: docs/training-data.md says how.

# Files whose names end so hold no code that a person wrote.
not_code: [.css, .scss, .less, .svg, .po, .pot, .xlf, .txt, .csv, .map, .snap, .lock, .sum, .min.js, .pb.go, _pb2.py,
  .exe, .jar, .wasm]
# Nor do the pages that a tool makes from comments.
generated_docs: ["**/{javadoc,javadocs,doxygen,rustdoc,typedoc,jsdoc}/**/*.html"]

rules:
  # Protections.
  access-check:
    about: a check of access
    always: removed
    words: [permission, permissions, perm, perms, authorize, authorized, authorise, authorised, authenticated,
            authenticate, unauthorized, forbidden, denied, admin, superuser, staff, owner, login, auth, role, access,
            allowed, can, csrf, forgery, "401", "403"]
    pattern: |-
      (?:has|check|require|requires|ensure|verify|assert)_?(?:permission|perm\b|role|access|auth|admin|owner|login|csrf)
      |(?:login|permission|admin|auth|staff|role)s?_required|csrf_?protect|protect_from_forgery|@preauthorize
      |is_?(?:admin|superuser|staff|owner|authenticated|authori[sz]ed)\b|authori[sz]e!?\(|authenticate_user
      |(?:permission|access)_?denied|forbidden|unauthori[sz]ed|(?:abort|status|error)\(40[13]
  guard:
    about: a condition on who may act, or on a limit
    always: removed
    words: [admin, superuser, staff, owner, authenticated, authorized, permission, perm, role, max]
    pattern: |-
      (?m)^(?:if|unless|assert|return)\b(?=.{0,200}(?:is_?(?:admin|superuser|staff|owner|authenticated|authorized)\b
      |has_?(?:perm|role)|(?:owner|owner_?id|role) [=!]=| [<>]=? [\w.]{0,30}max)).{0,300}
  access:
    about: code about who may do what
    words: [permission, permissions, perm, perms, authorize, authorized, authorization, authenticated, authenticate,
            authentication, auth, admin, owner, role, roles, acl, privilege, privileged, access, denied, deny, forbidden,
            unauthorized, login, policy, restrict, restricted, tenant]
  escape-call:
    about: a call that escapes or cleans text
    always: removed
    words: [escape, escaped, escapeshellarg, escapeshellcmd, sanitize, sanitise, sanitized, htmlspecialchars,
            htmlentities, quote, purify, bleach, secure, safe, strip, encode]
    pattern: |-
      (?<!un)(?:escape|saniti[sz]e)\w{0,30}[(.]|htmlspecialchars|htmlentities|(?:shlex|shell|pipes)[._]?quote
      |dompurify|bleach\.|secure_?(?:filename|join)|safe_?join|strip_tags|html_?encode|\| ?escape
  escape:
    about: escaping
    words: [escape, escaped, escaping, esc, unescape, sanitize, sanitise, sanitized, sanitizer, quote, quoted, encode,
            strip, clean, scrub, purify, redact, redacted, mask, normalize, canonical, xss, safe, unsafe]
  constant-time:
    about: a comparison in constant time
    always: removed
    words: [digest, constant, timing, secure, equals, hmac]
    pattern: compare_digest|constant_?time|timingsafeequal|secure_?compare|hash_equals|hmac\.equal|messagedigest\.isequal
  verification:
    about: a check of a signature, a password or an origin
    always: removed
    words: [verify, check, validate, valid, safe, allowed]
    pattern: |-
      (?:verify|check|validate|valid)_?(?:signature|password|token|cert|host|origin|hmac|jwt|redirect)|jwt\.verify
      |is_?safe_?(?:url|redirect|path)|allowed_?(?:host|origin)
  validation:
    about: a check of input
    words: [validate, validated, validator, validation, valid, invalid, verify, verified, check, ensure, malformed,
            illegal, reject, bad, corrupt, mismatch, unexpected]
  allow-list:
    about: a list of what is allowed or trusted
    words: [allow, allowed, allowlist, whitelist, denylist, blacklist, blocklist, blocked, disallow, disallowed,
            permitted, permit, trusted, untrusted, trust, excluded, reserved]
  limit-check:
    about: a comparison with a limit
    always: removed
    words: [max, maximum, limit]
    pattern: |-
      [ ]>=? [\w.>-]{0,40}(?:max|limit)| <=? [\w.>-]{0,40}max_?(?:size|len|bytes|depth|attempts|upload|body)
      |maxbytesreader|limitreader|rate_?limit\w{0,10}\(
  limit-value:
    about: the value of a limit
    always: removed
    words: [max, limit]
    pattern: (?:max\w{0,20}(?:size|len|bytes|attempts|depth|upload|body)|(?:rate|size)_?limit)\w{0,20} ?:?= ?(\d[\d_ *<]{0,30})
  limit:
    about: a limit
    words: [max, maximum, limit, limits, limited, limiter, exceed, exceeds, exceeded, overflow, bounds, depth, quota,
            throttle, too, large, truncated, remaining, attempts]
  length-check:
    about: a check of a length
    always: changed
    words: [len, length, size, sizeof]
    pattern: (?:len|length|size)\b[\w.()]{0,40} ([<>]=?) | ([<>]=?) [\w.>-]{0,30}(?:len|length|size)
  path-check:
    about: a check that a path stays in its folder
    always: removed
    words: [relative, commonpath, local, contains, startswith, starts, prefix, includes, if, traversal, nofollow]
    pattern: |-
      is_relative_to|commonpath|filepath\.islocal|["']\.\./?["'](?:\)| in )|traversal|o_nofollow
      |(?:path|file|target|dest|full|resolved|real)\w{0,10}\)?\.starts_?with\((?:str\(|self\.)?\w{0,10}(?:base|root|dir)
      |hasprefix\(\w{0,20}(?:path|target|dest)\w{0,10}, \w{0,10}(?:base|root|dir)
  condition:
    about: a condition
    words: [if, unless, elif, elsif]
  comparison:
    about: a comparison
    words: [if, unless, elif, elsif, while, return, assert]
    pattern: " (?:[<>]=?|[=!]==?|&&|\\|\\||and|or|not) "
  refusal:
    about: a way to refuse
    words: [raise, throw, abort, errorf, err, panic, die, bail, assert]
  prefix-check:
    about: a check of how text starts or what it holds
    words: [startswith, endswith, starts, prefix, suffix, contains, includes, fullmatch, strpos, strncmp]
  regex:
    about: a regular expression
    words: [re, regex, regexp, pattern, preg, match, compile, gsub]
    pattern: (?:\\[sdwbz]|\]|\.|\))[*+{]
  browser-protection:
    about: a protection for browsers
    words: [csrf, xsrf, cors, origin, csp, nonce, samesite, httponly, secure, nosniff, frame, referer, referrer, cookie]
  session:
    about: code about passwords, tokens or sessions
    words: [password, passwd, secret, credential, credentials, token, session, expired, expiry, revoke, revoked, totp, otp]
  address:
    about: code about hosts and addresses
    words: [host, hostname, scheme, loopback, ip, netloc, forwarded, proxy, url, uri]

  # Powers.
  shell:
    about: use of a shell
    always: added
    words: [shell, system, popen, exec, passthru, sh, bash, getoutput, getstatusoutput]
    pattern: |-
      shell ?[=:] ?true|os\.system\(|(?<![\w.])(?:system|popen|passthru|shell_exec|execsync)\(|(?:os|io)\.popen\(
      |(?:child_process|cp|getruntime\(\))["')]{0,2}\.exec(?:sync)?\(|(?<![\w.])exec\(|sh["'], ?["']-c|subprocess_shell
      |subprocess\.get(?:status)?output|command::new\("(?:ba)?sh"
  process:
    about: the start of a program
    words: [subprocess, exec, spawn, popen, execve, execvp]
  eval:
    about: text that is run as code
    always: added
    words: [eval, function, template, vm]
    pattern: |-
      (?<![\w.:])(?<!def )(?<!fn )(?:instance_)?eval\((?!\))|new function\(|render_template_string\(|vm\.runin
  sql-from-text:
    about: SQL that is built from text
    always: added
    words: [select, insert, update, delete, where, order]
    pattern: |-
      (?:select [^\n]{1,100} from|insert into|update \w{1,40} set|delete from|["' ]where \w{1,40} ?(?:=|like)|order by)
      [^\n]{0,150}?(?:["'] ?(?:\+|% |\.format\(|\. ?\$)|[$#]\{|[ '=%]\{[\w.\[\]]{1,40}\}|'%[sv]')
      |sprintf\(["`](?:select .{1,100} from|insert into|update \w{1,40} set|delete from) 
  sql:
    about: SQL
    words: [sql, execute, where, prepare, cursor]
  deserialising:
    about: deserialising that can run code
    always: added
    words: [pickle, cpickle, dill, marshal, yaml, unserialize, object, formatter, xmldecoder, decoder, jsonpickle, shelve,
            joblib, entities, noent]
    pattern: |-
      (?:pickle|dill|marshal|joblib)\.(?:loads?|decode)\(|yaml\.(?:unsafe_|full_)?load(?:_all)?\((?![^\n]{0,80}safe)
      |unserialize\(|new objectinputstream|binaryformatter|xmldecoder\(|shelve\.open|allow_pickle=true
      |resolve_entities=true|libxml_noent
  parsing:
    about: reading of foreign data
    words: [deserialize, unmarshal, xml, entity, entities, doctype, dtd, decompress, zip, tar, proto, prototype]
  raw-html:
    about: HTML that is not escaped
    always: added
    words: [inner, html, safe, autoescape]
    pattern: |-
      \.innerhtml ?\+?= ?[^"' =]|dangerouslysetinnerhtml|mark_safe\(|\.html_safe|\| ?safe\b|v-html
      |template\.html\(|autoescape[ =](?:false|off)
  path-from-input:
    about: a path that comes from a request or an archive
    always: added
    words: [request, req, params, extractall, send, sendfile, serve]
    pattern: |-
      (?:open|path\.join|readfile|readfilesync|path)\([^\n]{0,60}\b(?:request\.(?:args|get|form|files|query|post)|req\.(?:params|query|body)|params\[)
      |\.extractall\(|send_?file\(|servefile\(
  path:
    about: handling of paths
    words: [filepath, realpath, abspath, basename, symlink, symlinks, readlink, lstat, filename, abs, normpath]
  redirect-to-input:
    about: a redirect to an address from outside
    always: added
    words: [redirect]
    pattern: |-
      redirect(?:_to |\w{0,8}\((?:w, r, )?)
      (?:request\.|req\.|r\.(?:url|form)|params\[|next|url\b(?!\()|target|return_?(?:to|url))
  redirect:
    about: a redirect
    words: [redirect, redirects, location]
  unverified:
    about: a setting that turns a protection off
    always: added
    words: [verify, insecure, unauthorized, unverified, cert, hostname, csrf, secure, httponly, only, origin, origins,
            privileged, escalation, allow, permit, danger, algorithms]
    pattern: |-
      verify\w{0,10}["']? ?[=:] ?false|insecureskipverify ?[:=] {0,20}true|rejectunauthorized: ?false|_unverified_context
      |cert_none|verify_none|check_hostname ?= ?false|csrf_exempt|csrf\(\)\.disable|(?:secure|http_?only) ?[=:] ?false
      |allow[-_]origins?["']?\]?[ =:,\[]{1,4}["']\*|privileged: true|allowprivilegeescalation: true|allowany\b|permitall\(
      |danger_accept_invalid|algorithms ?[=:] ?\[["']none
  cipher:
    about: a cipher or a weak hash
    always: added
    words: [md5, sha1, des, rc4, ecb, aes, cipher, cipheriv, fernet, rsa, jwt, hmac]
    pattern: |-
      (?:md5|sha1)(?:\.new|\.sum|\.hexdigest)?\(|["'](?:md5|sha-?1)["']\)|(?:aes|des|rc4)\.new|mode_ecb|createcipher|cipher\.getinstance
      |fernet\(|jwt\.(?:decode|encode|sign)\(|hmac\.new\(
  secure-random:
    about: a secure source of random numbers
    always: removed
    words: [secrets, urandom, random, rand]
    pattern: secrets\.(?:token|choice|rand)|urandom\(|securerandom|crypto/rand|crypto\.randombytes|random_bytes\(
  cryptography:
    about: cryptography
    words: [crypto, encrypt, decrypt, cipher, hmac, signature, signed, digest, tls, ssl, certificate, cert, x509, salt,
            random, rand, bcrypt, jwt]
  wide-permissions:
    about: code that sets a file's permissions, or the user
    always: added
    words: [chmod, "777", "0o777", "0777", "0o666", "0666", setuid, seteuid, umask, public, nopasswd]
    pattern: chmod\(|chmod[^\n]{0,60}(?:777|666|[ao]\+r?w|\+s)|\b0o?777\)|sete?uid\(|umask\(0\)|public-read|nopasswd
  file-permissions:
    about: the permissions of a file
    words: [chmod, chown, umask, "0o600", "0600", "0o700", "0700", mkstemp]
  memory:
    about: a call that allocates, copies or formats
    words: [memcpy, memmove, strcpy, strcat, sprintf, snprintf, malloc, alloc, realloc, free]
