import { generateKeyPairSync } from 'node:crypto'
import t from 'tap'
import { startWithRoot } from '../helpers/hazards.js'

const { create, call, text, error } = await startWithRoot(t)
const newKey = () =>
  generateKeyPairSync('rsa', { modulusLength: 1024 }).privateKey.export({
    format: 'pem',
    type: 'pkcs8',
    cipher: 'aes-128-cbc',
    passphrase: 'x',
  })
const key = newKey()
const bodyOf = (pem) => pem.match(/^[\w+/=]{12,}$/gm)
const leaksOf = (answer, pem = key) => bodyOf(pem).filter((line) => answer.includes(line.slice(1, 12)))

t.test('no hunk shows a line of a key, wherever it starts', async (t) => {
  const wrappings = {
    'key.pem': (pem) => pem,
    'values.yaml': (pem) => `tls:\n  data: |\n${pem.replace(/^(?=.)/gm, '    ')}`,
    'key.js': (pem) => `const pem =\r\n${pem.replace(/^(.+)\n/gm, '  "$1\\n" +\r\n')}`,
    Dockerfile: (pem) => pem.replace(/^.+/gm, 'RUN echo "$&" >> /k'),
    'key.sh': (pem) => pem.replace(/^.+/gm, 'echo "$&" >> ~/.ssh/id_rsa'),
    'Key.java': (pem) => pem.replace(/^.+/gm, '    text.append("$&\\n");'),
    'run.log': (pem) => pem.replace(/^.+/gm, '2020-01-01T09:00:00Z INFO $&'),
  }
  for (const [path, wrap] of Object.entries(wrappings)) {
    const repo = create({ [path]: wrap(key) })
    t.strictSame(leaksOf(await text(repo, 'read_file', { path })), [], path)
    const copy = create({ a: '' }).write({ [path]: wrap(key) })
    t.match(await error(copy, 'git_commit', { all: true, message: 'Key' }), 'a secret (PEM)', path)
    const changes = [`${wrap(key)}# a comment\n`, wrap(key.replace(`${bodyOf(key)[8]}\n`, ''))]
    for (const content of changes) {
      repo.write({ [path]: content })
      const answers = []
      for (const context_lines of [0, 3, 12]) answers.push(await text(repo, 'git_diff_unstaged', { context_lines }))
      answers.push(await text(repo, 'working_dir_delta'))
      repo.commit('Change')
      answers.push(
        await text(repo, 'git_show', { revision: 'HEAD' }),
        await text(repo, 'git_diff', { target: 'HEAD~' }),
      )
      t.strictSame(leaksOf(answers.join()), [], path)
      t.match(answers[2], '<REDACTED:PEM>')
    }
  }
})

t.test('nor does a page, a search, a blame or a conflict', async (t) => {
  const [repo, ours, theirs] = [create({ 'key.pem': key }), newKey(), newKey()]
  const answers = [
    await text(repo, 'read_file', { path: 'key.pem', start_line: 5, end_line: 9 }),
    await text(repo, 'search_code', { query: 'END', context_lines: 5 }),
    await text(repo, 'line_history', { path: 'key.pem', start_line: 5, end_line: 9 }),
  ]
  repo.git('checkout', '--quiet', '-b', 'side')
  repo.commit('Theirs', { 'key.pem': theirs })
  repo.git('checkout', '--quiet', 'main')
  repo.commit('Ours', { 'key.pem': ours })
  await error(repo, 'git_merge', { revision: 'side' })
  for (const [tool, args] of [['read_file', { path: 'key.pem' }], ['list_conflicts'], ['git_diff_unstaged']])
    answers.push((await call(repo, tool, args)).text)
  t.strictSame(
    [key, ours, theirs].flatMap((pem) => leaksOf(answers.join(), pem)),
    [],
  )
})

t.test('a value stays hidden when its name is outside the hunk, and a certificate stays readable', async (t) => {
  const [old, fresh] = ['Zq8', 'Wm4'].map((start) => `${start}xT3vLp92kd`)
  const manifest = (value) => `env:\n  - name: DB_PASSWORD\n    value: ${value}\n`
  const certificate = key.replaceAll('ENCRYPTED PRIVATE KEY', 'CERTIFICATE')
  const repo = create({ 'pod.yaml': manifest(old), 'cert.pem': certificate })
  repo.write({ 'pod.yaml': manifest(fresh), 'cert.pem': certificate.replace(`${bodyOf(key)[8]}\n`, '') })
  const patch = await text(repo, 'git_diff_unstaged', { context_lines: 0 })
  t.notMatch(patch, /xT3vLp92kd/)
  t.match(patch, `-${bodyOf(key)[8]}`)
})

t.test(
  'the name of a Kubernetes secret is shown, and a value that is hidden says why it cannot be edited',
  async (t) => {
    const names = 'existingSecret: postgres-auth\nimagePullSecret: regcred-2024\ntlsSecret: web-cert\n'
    const repo = create({ 'values.yaml': names })
    t.match(await text(repo, 'read_file', { path: 'values.yaml' }), names)
    await text(repo, 'write_file', { path: 'a.js', content: "\nuse({ secret: 'mySecret' })\n" })
    t.match(
      await error(repo, 'edit_file', { path: 'a.js', old_text: 'mySecret', new_text: 'other' }),
      /redacted values \(line 2\).*even one that you wrote.*write the whole file/,
    )
  },
)
