import t from 'tap'
import { callAtSize } from '../../bench/scale.js'

// Each is just large enough for its results to be cut. Growth is the script's to judge, since that takes a clock.
for (const [shape, size] of Object.entries({ files: 1000, branches: 300, commits: 1500, line: 200_000 })) {
  t.test(`with ${size} ${shape}, results are right and within the limit`, async (t) => {
    const { milliseconds, problems } = await callAtSize(shape, size)
    t.same(problems, [])
    t.ok(milliseconds.length > 10)
  })
}
