import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import t from 'tap'

t.test('the benchmark of searches runs to its end on a generated history, and finds what git finds', async (t) => {
  const script = fileURLToPath(new URL('../../bench/search.js', import.meta.url))
  const { stdout } = await promisify(execFile)(process.execPath, [script, '--quick'])
  for (const row of ['Names, median', 'first after a restart', 'Filling the index', 'Ten times the commits'])
    t.match(stdout, row)
})
