import t from 'tap'
import { plainGitDoor, toolDoor } from './doors.js'
import { runModel } from './model.js'

for (const seed of [1, 2]) {
  t.test(`seed ${seed}: nothing slips past the gate, and ordinary work is never held up`, async (t) => {
    const { verdicts, faults } = await runModel(t, seed, 15, toolDoor)
    t.strictSame(faults, [])
    t.strictSame(
      await runModel(t, seed, 15, plainGitDoor),
      { verdicts, faults: [] },
      'plain git gets the same verdicts',
    )
    for (const verdict of ['sent', 'waits', 'refused'])
      t.ok(verdicts.filter((one) => one.endsWith(verdict)).length >= 4, verdict)
  })
}
