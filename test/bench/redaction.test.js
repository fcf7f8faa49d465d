import t from 'tap'
import { measureRedaction } from '../../bench/redaction.js'
import { TestRepository } from '../helpers/repository.js'

t.test('a hidden line without a label is a false alarm, and no planted secret gets out', async (t) => {
  const repo = TestRepository.create({ 'code.js': 'const token = getToken()\nroute({ secret: constraint })\n' })
  repo.commit('Configure\n\nWith a body.', {
    'a.js': "  password: 'example',\n",
    'b.env': `TOKEN=${'ab12'.repeat(4)}\n`,
  })
  const { figures, problems } = await measureRedaction({ repository: repo.path, commits: 10, seed: 1 })
  t.match(figures.Redaction, { commits: 2, 'lines hidden': 2, 'false alarms': 1, leaks: 0 })
  t.equal(problems.length, 1)
  t.match(problems[0], /not labelled a credential: \w{12} TOKEN=/)
})
