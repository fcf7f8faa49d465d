import { fileURLToPath } from 'node:url'
import t from 'tap'
import { TestRepository } from '../helpers/repository.js'
import { run } from '../helpers/team.js'

t.test('the benchmark of plain git runs to its end, with every result right', async (t) => {
  const script = fileURLToPath(new URL('../../bench/plain-git.js', import.meta.url))
  const { path } = TestRepository.create({ 'README.md': 'Hello\n' })
  const { code, stdout, stderr } = await run(process.execPath, [
    script,
    '--clients=2',
    '--rounds=1',
    '--megabytes=2',
    path,
  ])
  t.equal(code, 0, stderr)
  for (const row of ['2 at once, full', 'looks at the host', 'direct', '2 MB']) t.match(stdout, row)
})
