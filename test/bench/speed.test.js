import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import t from 'tap'

t.test('the benchmark runs to its end on a generated history, with every answer right', async (t) => {
  const script = fileURLToPath(new URL('../../bench/index.js', import.meta.url))
  const { stdout } = await promisify(execFile)(process.execPath, [script, '--quick', '--no-npm-peer'])
  for (const row of [
    'git_show, first time',
    'git_log calls a second',
    'floods with large diffs',
    'git_branch with contains',
    'git_diff of a range',
  ])
    t.match(stdout, row)
})
