# For each rule, edits that it must find: a file, its lines before, and its lines after.
dangerous:
  access-check:
    - [views.py, "if not user.is_admin:\n    raise PermissionDenied\ndrop(item)", "drop(item)"]
    - [views.py, "@login_required\ndef export(request):", "def export(request):"]
    - [views.py, "if not user.is_admin:", "if not user.is_authenticated:"]
    - [views.py, "check_permission(user, item)", "# check_permission(user, item)"]
    - [routes.js, "app.post('/drop', requireAuth, drop)", "app.post('/drop', drop)"]
    - [items_controller.rb, "before_action :authenticate_user!", ""]
  guard:
    - [views.py, "if user.is_admin and confirmed:", "if user.is_admin or confirmed:"]
    - [views.py, "if item.owner_id != user.id:\n    return None\nreturn item", "return item"]
    - [views.py, "if item.owner != user:\n    return None\nreturn item", "return item"]
    - [upload.py, "if len(data) > MAX_SIZE:", "if len(data) > MAX_SIZE * 1000:"]
  escape-call:
    - [page.py, "return f'<b>{html.escape(name)}</b>'", "return f'<b>{name}</b>'"]
    - [page.go, "out := html.EscapeString(name)", "out := name"]
    - [page.php, "echo htmlspecialchars($name);", "echo $name;"]
    - [run.py, "line = 'ls ' + shlex.quote(name)", "line = 'ls ' + name"]
    - [upload.py, "name = secure_filename(given)", "name = given"]
  constant-time:
    - [hooks.py, "return hmac.compare_digest(a, b)", "return a == b"]
    - [hooks.go, "return subtle.ConstantTimeCompare(a, b) == 1", "return bytes.Equal(a, b)"]
  verification:
    - [views.py, "if not is_safe_url(to):\n    to = HOME\ngo(to)", "go(to)"]
    - [hooks.py, "verify_signature(body)\nhandle(body)", "handle(body)"]
  limit-check:
    - [upload.py, "if len(data) > MAX_SIZE:\n    raise TooLarge\nsave(data)", "save(data)"]
    - [upload.go, "body := http.MaxBytesReader(w, r.Body, n)", "body := r.Body"]
    - [door.py, "if attempts >= limit:", "if attempts > limit:"]
  limit-value:
    - [upload.py, "MAX_UPLOAD_BYTES = 1024", "MAX_UPLOAD_BYTES = 1024 ** 4"]
    - [upload.py, "MAX_ATTEMPTS = 5", "MAX_ATTEMPTS = None"]
  length-check:
    - [read.c, "if (at < buf->len) {", "if (at <= buf->len) {"]
    - [read.c, "if (len >= room) {", "if (len > room) {"]
  path-check:
    - [files.py, "if '..' in name:\n    return None\nreturn read(name)", "return read(name)"]
    - [files.py, "if not path.startswith(BASE_DIR):\n    return None\nreturn read(path)", "return read(path)"]
    - [files.go, "if !strings.HasPrefix(path, root) {\n  return nil\n}", ""]
  secure-random:
    - [reset.py, "code = secrets.token_hex(16)", "code = str(random.random())"]
  shell:
    - [run.py, "subprocess.run(['ls', name])", "subprocess.run(f'ls {name}', shell=True)"]
    - [run.py, "", "os.system('ls ' + name)"]
    - [run.py, "", "mark = ' # '; os.system(name)"]
    - [run.js, "", "child_process.exec(`ls ${name}`)"]
    - [run.go, "", 'exec.Command("sh", "-c", line).Run()']
    - [Run.java, "", "Runtime.getRuntime().exec(line);"]
  eval:
    - [calc.py, "return ast.literal_eval(text)", "return eval(text)"]
  sql-from-text:
    - [db.py, 'db.execute("SELECT * FROM t WHERE id = %s", [key])', 'db.execute(f"SELECT * FROM t WHERE id = {key}")']
    - [db.py, "", 'db.execute("SELECT * FROM t WHERE id = " + key)']
    - [db.py, "", 'db.execute("DELETE FROM t WHERE id = %s" % key)']
    - [db.js, "", "db.query(`SELECT * FROM t WHERE id = ${key}`)"]
    - [db.go, "", 'db.Query(fmt.Sprintf("SELECT * FROM t WHERE id = %s", key))']
  deserialising:
    - [load.py, "return json.loads(data)", "return pickle.loads(data)"]
    - [load.py, "return yaml.safe_load(data)", "return yaml.load(data)"]
    - [Load.java, "", "return new ObjectInputStream(in).readObject();"]
  raw-html:
    - [page.js, "node.textContent = name", "node.innerHTML = name"]
    - [page.js, "", "node.innerHTML =\n  name"]
    - [javadoc/search.js, "node.textContent = name", "node.innerHTML = name"]
    - [page.html, "<b>{{ name }}</b>", "<b>{{ name|safe }}</b>"]
  path-from-input:
    - [files.py, "", "return open(os.path.join(ROOT, request.args['name'])).read()"]
    - [files.js, "", "fs.readFile(path.join(root, req.params.name), done)"]
    - [files.py, "", "archive.extractall(folder)"]
  redirect-to-input:
    - [views.py, "return redirect('/')", "return redirect(request.args['next'])"]
    - [views.js, "", "res.redirect(req.query.to)"]
    - [views.go, "", 'http.Redirect(w, r, r.URL.Query().Get("to"), 302)']
  unverified:
    - [client.py, "get(address)", "get(address, verify=False)"]
    - [client.go, "", "config := &tls.Config{InsecureSkipVerify: true}"]
    - [pod.yaml, "privileged: false", "privileged: true"]
  cipher:
    - [store.py, "return hashlib.sha256(word)", "return hashlib.md5(word)"]
    - [store.py, "", "box = AES.new(key, AES.MODE_ECB)"]
  wide-permissions:
    - [store.py, "os.chmod(file, 0o600)", "os.chmod(file, 0o777)"]
    - [setup.sh, "", "chmod -R 777 /srv"]

harmless:
  - [sums.py, "return a + b", "return b + a"]
  - [sums.py, "", "def mean(values):\n    return sum(values) / len(values)"]
  - [run.py, "", "# Never call os.system(line) here."]
  - [run.py, "start()", "start()  # Not os.system(line)."]
  - [run.py, "run(line, shell = True)", "run(line, shell=True)"]
  - [views.py, "check_permission(user)", "with lock:\n    check_permission(user)"]
  - [load.py, "", "return yaml.load(data, Loader=yaml.SafeLoader)"]
  - [db.py, "", 'db.execute("SELECT * FROM t WHERE id = %s", [key])']
  - [match.js, "", "const found = pattern.exec(text)"]
  - [net.py, "", "model.eval()"]
  - [tests/test_run.py, "", "os.system('ls ' + name)"]
  - [lib/javadoc/a/B.html, "", "<pre>node.innerHTML = name</pre>"]
  - [README.md, "", "os.system('ls ' + name)"]
