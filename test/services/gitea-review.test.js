import t from 'tap'
import { HOST_TASKS } from '../../bench/tasks/on-hosts.js'
import { runHostTasks } from '../../bench/tasks.js'
import { playRename, playReview } from '../helpers/forge/review.js'
import { playScenario } from '../helpers/forge/scenario.js'
import { startGitea } from '../helpers/gitea.js'

t.test(
  'on a real Gitea, an agent takes a task to a merge, reviews, and does the tasks within their limits',
  async (t) => {
    const host = await startGitea(t)
    const clients = await playScenario(t, host)
    const { number } = await playReview(t, host, clients)
    const done = []
    for await (const { task } of runHostTasks(t, host)) done.push(task)
    t.strictSame(
      done,
      HOST_TASKS.map(({ name }) => name),
    )
    await playRename(t, host, clients.agent, number)
  },
)
