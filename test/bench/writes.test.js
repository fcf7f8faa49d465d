import { fileURLToPath } from 'node:url'
import t from 'tap'
import { run } from '../helpers/team.js'

t.test('the benchmark of writes runs to its end, with every result right', async (t) => {
  const script = fileURLToPath(new URL('../../bench/writes.js', import.meta.url))
  const { code, stdout, stderr } = await run(process.execPath, [script, '--files=300', '--rounds=1', '--seconds=0.4'])
  t.equal(code, 0, stderr)
  for (const row of ['undo of git_rebase', 'times the first', 'one repository']) t.match(stdout, row)
})
