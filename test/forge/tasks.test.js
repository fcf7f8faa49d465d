import t from 'tap'
import { HOST_TASKS } from '../../bench/tasks/on-hosts.js'
import { runHostTasks } from '../../bench/tasks.js'
import { GitHubStandIn } from '../helpers/forge/github.js'
import { GitLabStandIn } from '../helpers/forge/gitlab.js'

for (const StandIn of [GitHubStandIn, GitLabStandIn]) {
  t.test(`each task is done within its limits on a ${StandIn.name}`, async (t) => {
    const done = []
    for await (const { task } of runHostTasks(t, await StandIn.start(t))) done.push(task)
    t.strictSame(
      done,
      HOST_TASKS.map(({ name }) => name),
    )
  })
}
