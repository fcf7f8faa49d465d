import { execFileSync } from 'node:child_process'
import { symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { tempFolder } from '../../helpers/repository.js'
import { secondsAgo, startTelemetry } from '../../helpers/telemetry.js'

const [allowed, home] = [tempFolder(), tempFolder()]
const env = { HOME: home, GIT_TELEMETRY_ALLOWED_HISTORY_ROOTS: allowed, GIT_TELEMETRY_MAX_HISTORY_BYTES: '4096' }
const { ask, newRepo, root } = await startTelemetry(t, [], { env })
const repo = newRepo({ a: '1' })
const now = secondsAgo(60)

const activity = (shell_history_path) => ask('dev_activity', repo, { since: '1h', shell_history_path })
const commandsOf = ({ shell_commands }) => shell_commands.map(({ command }) => command)
function withHistory(content) {
  writeFileSync(join(allowed, 'history'), content)
  return activity(join(allowed, 'history'))
}

t.test('zsh: the window, several lines and escaped bytes', async (t) => {
  const answer = await withHistory(
    Buffer.concat([
      Buffer.from(`: ${now - 7200}:0;too old\n: ${now}:3;for f in *; do\\\n: 1:0;inside\\\ndone\n: ${now}:0;echo → `),
      Buffer.from(`\n: ${now}:0;echo `),
      // An arrow, E2 86 92, as zsh writes it.
      Buffer.from([0xe2, 0x83, 0xa6, 0x83, 0xb2]),
    ]),
  )
  t.same(commandsOf(answer), ['for f in *; do\n: 1:0;inside\ndone', 'echo →', 'echo →'])
  t.equal(Date.parse(answer.shell_commands[0].timestamp), now * 1000)
  t.has(answer, { summary: '3 shell commands, 1 git events in range', confidence: 1 })
})

t.test('bash: comments, several lines, and a file saved on Windows', async (t) => {
  const history = `#${now}\nnpm test\n#${now}\ncat <<E\n# 12\nE\n#${now}\n`
  for (const text of [history, `\ufeff${history.replaceAll('\n', '\r\n')}`]) {
    t.same(commandsOf(await withHistory(text)), ['npm test', 'cat <<E\n# 12\nE'])
  }
  t.match(await withHistory('ls\nmake\n'), { history_precision_warning: /HISTTIMEFORMAT/, confidence: 0.8 })
  t.has(await withHistory(`ls\n#${now}\nmake\n`), { confidence: 1 }, 'timestamps were switched on later')
})

t.test('a long file is read from its end, and secrets are hidden', async (t) => {
  const token = `ghp_${'a1'.repeat(18)}`
  const lines = Array.from({ length: 999 }, (_, n) => `: ${now}:0;step ${n}\n`)
  const answer = await withHistory(`${lines.join('')}: ${now}:0;login ${token}\n`)
  t.has(answer, { history_bytes_truncated: true, confidence: 0.8, shell_commands: { length: 50 } })
  t.same(commandsOf(answer).slice(-2), ['step 998', 'login <REDACTED:GH_TOKEN>'])
})

t.test('passwords given as arguments are hidden, and look-alikes are not', async (t) => {
  const shown = [
    'mysql -u root -p@ db',
    'curl -s -u name:@ https://example.com',
    'docker login --password @ && sshpass -p @ ssh host',
    'tool --api-key @ --verbose',
    'mkdir -p dir && docker run -u 1000:1000 -p 80:80 image',
    'docker login --password-stdin host; tool --token $TOKEN',
  ]
  const answer = await withHistory(
    shown.map((line) => `: ${now}:0;${line.replaceAll('@', "'open sesame'")}\n`).join(''),
  )
  t.same(
    commandsOf(answer),
    shown.map((line) => line.replaceAll('@', '<REDACTED:PASSWORD>')),
  )
})

t.test('missing, forbidden and irregular files get one answer, with the git half', async (t) => {
  const outside = join(home, 'private')
  writeFileSync(outside, `: ${now}:0;private\n`)
  symlinkSync(outside, join(allowed, 'link'))
  execFileSync('mkfifo', [join(allowed, 'pipe')])
  const paths = [
    outside,
    '~/private',
    allowed,
    'history',
    ...['link', 'pipe', 'absent'].map((name) => join(allowed, name)),
  ]
  const answers = await Promise.all(paths.map(activity))
  t.equal(new Set(answers.map(({ history_error }) => history_error)).size, 1)
  for (const answer of answers) t.has(answer, { summary: '0 shell commands, 1 git events in range', confidence: 0.6 })
})

t.test("the host user's history is read only for that user", async (t) => {
  const own = join(home, '.bash_history')
  writeFileSync(own, `#${now}\nmine\n`)
  t.same(commandsOf(await activity()), ['mine'])
  t.same(commandsOf(await activity('~/.bash_history')), ['mine'])

  const token = 'test-'.repeat(8)
  const shared = await startTelemetry(t, [], { root, token, env: { ...env, GIT_MCP_AUTH_TOKEN: token } })
  for (const shell_history_path of [undefined, own, '~/.bash_history']) {
    const answer = await shared.ask('dev_activity', repo, { since: '1h', shell_history_path })
    t.same([commandsOf(answer), answer.confidence], [[], 0.6])
  }
})

t.test('git events hold moves of HEAD too', async (t) => {
  repo.git('checkout', '-b', 'topic')
  t.same((await activity()).git_events.map(({ message }) => message).sort(), [
    'Start',
    'checkout: moving from main to topic',
  ])
})
