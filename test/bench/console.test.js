import t from 'tap'
import { run } from '../helpers/team.js'

t.test("the console's benchmark finds its pages right, and reports each size", async (t) => {
  t.match(await run(process.execPath, ['bench/console.js', '2', '26']), { code: 0, stdout: /│ 2 [\s\S]*│ 26 / })
})
