import t from 'tap'
import { GitHubStandIn } from '../helpers/forge/github.js'
import { playRename, playReview } from '../helpers/forge/review.js'
import { playScenario, teamOn } from '../helpers/forge/scenario.js'
import { playGitHubRules } from './host-rules.js'

t.test('as a GitHub App, which serves both git and the API, an agent takes a task to a merge', async (t) => {
  const host = await GitHubStandIn.start(t)
  const clients = await playScenario(t, host, teamOn(host, { credentials: host.installApp() }))
  const { number } = await playReview(t, host, clients)
  await playGitHubRules(t, host, clients)
  await playRename(t, host, clients.agent, number)
  t.equal(host.exchanges.filter(({ route }) => route.includes('/app/')).length, 1, 'its token is kept')
  t.ok(host.logRequests.length > 0)
  t.notOk(
    host.logRequests.some(({ authorization }) => authorization),
    'the origin of the logs gets no token',
  )
})
