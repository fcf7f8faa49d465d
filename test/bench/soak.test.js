import { fileURLToPath } from 'node:url'
import t from 'tap'
import { blameFaults } from '../../bench/soak/faults.js'
import { canHaveOwnMounts } from '../../bench/soak/small-disk.js'
import { run } from '../helpers/team.js'

const SCRIPT = fileURLToPath(new URL('../../bench/soak.js', import.meta.url))

t.test('each fault costs only the calls that it touched', async (t) => {
  const { code, stdout, stderr } = await run(process.execPath, [
    SCRIPT,
    '--seconds=9',
    '--clients=8',
    '--repositories=3',
  ])
  t.equal(code, 0, stderr)
  for (const fault of ['worker killed', 'git killed', 'repository moved', 'repository deleted', 'foreign index.lock'])
    t.match(stdout, fault)
  t.match(stdout, /by plain git +│ [1-9]/)
  t.match(stdout, 'disk full', 'disk full', { skip: !canHaveOwnMounts() && 'needs a mount namespace' })
})

t.test('a fault explains no failure at another time or place, with another text, or past its limit', async (t) => {
  const repository = { name: 'r0' }
  const struck = [
    { fault: { name: 'fault', error: /known/, most: 1 }, touched: [repository], began: 10, ended: 20, cost: 0 },
  ]
  const failure = { repository, began: 5, ended: 15, text: 'known' }
  const others = [{ ended: 9 }, { began: 21, ended: 30 }, { repository: {} }, { text: 'other' }]
  const unexplained = (failures) => blameFaults(struck, failures).problems.length
  t.equal(unexplained(others.map((change) => ({ ...failure, ...change }))), 4)
  t.equal(unexplained([failure, failure]), 1)
})
