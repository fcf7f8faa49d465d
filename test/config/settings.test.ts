import { delimiter } from 'node:path'
import { Command } from 'commander'
import t from 'tap'
import { addFlags, fromEnvironment, fromFlags, readSettings } from '../../src/config/sources.js'
import { tempFolder } from '../helpers/repository.js'

const read = (args, env = {}) =>
  readSettings([fromFlags(addFlags(new Command()).parse(args, { from: 'user' }).opts()), fromEnvironment(env)])
const [a, b, c] = [tempFolder(), tempFolder(), tempFolder()]

t.test('the defaults are the documented ones', async (t) => {
  t.hasStrict(read([]), {
    host: '127.0.0.1',
    port: 8787,
    stdio: false,
    mode: 'read',
    log_level: 'warn',
    rate_limit: 1200,
    timeout: 30,
    max_output_bytes: 49_152,
  })
})

t.test('a flag beats its variable, which beats an alias; empty counts as unset', async (t) => {
  const env = { GIT_MCP_TIMEOUT: '2', GIT_TELEMETRY_GIT_TIMEOUT_SECONDS: '3' }
  t.equal(read(['--timeout', '1'], env).timeout, 1)
  t.equal(read([], env).timeout, 2)
  t.equal(read([], { ...env, GIT_MCP_TIMEOUT: '' }).timeout, 3)
  t.same(read([], { GIT_MCP_ALLOW_DIR: a + delimiter + b }).allow_dir, [a, b])
  t.same(read(['--allow-dir', c, '--allow-dir', b], { GIT_MCP_ALLOW_DIR: a }).allow_dir, [c, b])
})

t.test('the flags and variables of the replaced servers work', async (t) => {
  const cases = [
    [['--mode', 'read-only'], {}, { mode: 'read' }],
    [['--mode', 'full', '--backend', 'exec'], {}, { mode: 'remote-write' }],
    [['-r', a, '-v'], {}, { repository: a, log_level: 'info' }],
    [['-vv'], {}, { log_level: 'debug' }],
    [['--log-level', 'error'], { GIT_WORKFLOW_LOG_LEVEL: 'info' }, { log_level: 'error' }],
    [['--log-level', ''], { GIT_WORKFLOW_LOG_LEVEL: 'info', RUST_LOG: 'trace' }, { log_level: 'info' }],
    [[], { RUST_LOG: 'git_workflow_mcp=debug,hyper=warn' }, { log_level: 'debug' }],
    [[], { RUST_LOG: 'some_other_program' }, { log_level: 'warn' }],
    [[], { GIT_WORKFLOW_LOG_DIR: a, GIT_WORKFLOW_ALLOW_DIRTY_BASE: 'yes' }, { log_dir: a, allow_dirty_base: true }],
    [
      [],
      { GIT_TELEMETRY_ALLOWED_ROOTS: a, GIT_TELEMETRY_ALLOWED_HISTORY_ROOTS: b },
      { allow_dir: [a], history_roots: [b] },
    ],
    [
      [],
      { GIT_TELEMETRY_AUTH_TOKEN: 'abc', GIT_TELEMETRY_STRUCTURED_CONTENT: '0' },
      { auth_token: 'abc', structured_content: false },
    ],
    [
      [],
      { GIT_TELEMETRY_ALLOWED_ORIGINS: 'https://a.example/, b.example' },
      { allowed_origins: ['https://a.example', 'b.example'] },
    ],
    [
      [],
      { GIT_TELEMETRY_MAX_REQUEST_BYTES: '500', GIT_TELEMETRY_MAX_HISTORY_BYTES: '600' },
      { max_request_bytes: 500, max_history_bytes: 600 },
    ],
    [[], { GIT_TELEMETRY_MAX_OUTPUT_BYTES: '7000' }, { max_output_bytes: 7000 }],
    [[], { GIT_TELEMETRY_EXCLUDE_PATTERNS: 'a{8,},b{1,2}\n[,x]y' }, { redact_pattern: ['a{8,}', 'b{1,2}', '[,x]y'] }],
  ]
  for (const [args, env, expected] of cases) t.hasStrict(read(args, env), expected, JSON.stringify([args, env]))
})

t.test('a bad value is named by where it came from', async (t) => {
  const flags = {
    port: '65536',
    workers: '0',
    timeout: '-1',
    'rate-limit': '1.5',
    toolsets: 'core,kore',
    'allow-dir': `${a}/none`,
    author: 'Nobody',
    backend: 'go-git',
    'trust-proxy': '10.0.0.0/33',
    'allowed-hosts': '*',
    'redact-pattern': '(',
    'log-level': 'loud',
  }
  for (const [flag, value] of Object.entries(flags))
    t.throws(() => read([`--${flag}=${value}`]), { message: new RegExp(`^Invalid --${flag} ".*$`) })
  for (const flag of ['allow-dir', 'toolsets', 'allowed-hosts'])
    t.throws(() => read([`--${flag}=`]), { message: `Invalid --${flag}` }, `an empty --${flag}`)
  t.throws(() => read([], { GIT_TELEMETRY_EXCLUDE_PATTERNS: 'a(?=b)' }), {
    message: 'Invalid GIT_TELEMETRY_EXCLUDE_PATTERNS',
  })
})

t.test('an empty token never leaves the gateway open, and a bad one is not echoed', async (t) => {
  t.throws(() => read([], { GIT_MCP_AUTH_TOKEN: '' }), { message: 'Invalid GIT_MCP_AUTH_TOKEN' })
  t.throws(() => read([], { GIT_MCP_AUTH_TOKEN: 'two words' }), {
    message: /^Invalid GIT_MCP_AUTH_TOKEN: expected a token without white space$/,
  })
})
