// An agent's everyday tasks with only the `agent` preset and no session, beside the same work in a shell.
// It fails when the two end differently, or when a task takes more calls or characters than its limit.
// With --host it runs the tasks that need one, against a stand-in or the gitea on the PATH.
// Usage: node bench/tasks.js [repository] [--host github|gitlab|gitea] [--answers]
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { resolve } from 'node:path'
import { parseArgs } from 'node:util'
import { GitHubStandIn } from '../test/helpers/forge/github.js'
import { GitLabStandIn } from '../test/helpers/forge/gitlab.js'
import { startOn, teamOn } from '../test/helpers/forge/scenario.js'
import { startGitea } from '../test/helpers/gitea.js'
import { cleanEnvironment, TestRepository } from '../test/helpers/repository.js'
import { startTeam } from '../test/helpers/team.js'
import { TASKS } from './tasks/list.js'
import { HOST_TASKS, IDLE_SECONDS } from './tasks/on-hosts.js'
import { createWorld, generateHistory } from './tasks/world.js'

const HOSTS = { github: (t) => GitHubStandIn.start(t), gitlab: (t) => GitLabStandIn.start(t), gitea: startGitea }
/** Advice that takes a shell, and what a host prints at any push. A repository's own text may hold either. */
const OF_NO_USE = /^(hint|remote):|["']git [a-z]/m
const READS_CONTENT = ['review_branch', 'git_log', 'search_code']

/** Yields a row for each task. `onAnswer` gets each call of the gateway with its answer. */
export async function* runTasks(t, source = generateHistory(), onAnswer = () => {}) {
  const [served, plain] = [createWorld(source), createWorld(source)]
  const gateway = await startTeam(t, {
    mode: 'remote-write',
    repositories: {
      api: { path: served.clone.path },
      other: { path: served.other.path },
      remote: { path: served.origin.path },
    },
    principals: { agent: { repositories: ['*'], mode: 'remote-write', toolsets: ['agent'] } },
  })
  const client = await gateway.as('agent')
  for (const task of TASKS) {
    const [viaGateway, viaShell] = [new Tally(), new Tally()]
    for (const world of [served, plain]) task.arrange?.(world)
    await task.gateway(async (tool, given, expected = 'text') => {
      const args = { repo_path: 'api', ...given }
      const answer = await client[expected](tool, args)
      onAnswer(`${tool} ${JSON.stringify(args)}`, answer)
      if (!READS_CONTENT.includes(tool)) assert.doesNotMatch(answer, OF_NO_USE)
      return viaGateway.add(tool + JSON.stringify(args), answer)
    }, served)
    const options = { cwd: plain.clone.path, env: cleanEnvironment(), encoding: 'utf8', maxBuffer: 2 ** 28 }
    task.shell((command) => viaShell.add(command, execFileSync('sh', ['-ec', `exec 2>&1; ${command}`], options)), plain)
    assert.equal(task.outcome?.(served), task.outcome?.(plain), task.name)
    assert.ok(viaGateway.calls <= task.calls, `${task.name}: ${viaGateway.calls} calls`)
    assert.ok(
      viaGateway.read <= (task.characters?.(viaShell.read) ?? Infinity),
      `${task.name}: ${viaGateway.read} characters`,
    )
    yield { task: task.name, gateway: viaGateway, shell: viaShell }
  }
}

/** The same for the tasks on a host, which have no form in a shell. */
export async function* runHostTasks(t, host, onAnswer = () => {}) {
  const world = { host, ...(await startOn(t, host, { ...teamOn(host), release_idle: `${IDLE_SECONDS}s` })) }
  for (const task of HOST_TASKS) {
    const tally = new Tally()
    Object.assign(world, await task.arrange(world))
    await task.gateway(async (tool, args, options) => {
      const { isError, text } = await world.agent.call(tool, args, options)
      onAnswer(`${tool} ${JSON.stringify(args)}`, text)
      assert.ok(!isError, text)
      assert.doesNotMatch(text, OF_NO_USE)
      tally.add(tool + JSON.stringify(args), text.replace(/(?<=The end of its log:)(\n {2}>.*)+/g, ''))
      return text
    }, world)
    assert.ok(tally.calls <= task.calls, `${task.name}: ${tally.calls} calls`)
    assert.ok(tally.read <= (task.characters ?? Infinity), `${task.name}: ${tally.read} characters`)
    yield { task: task.name, gateway: tally }
  }
}

class Tally {
  calls = 0
  written = 0
  read = 0

  add(request, answer) {
    this.calls++
    this.written += request.length
    this.read += answer.length
    return answer
  }
}

if (process.argv[1] === import.meta.filename) {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { answers: { type: 'boolean' }, host: { type: 'string' } },
  })
  const source = positionals[0] && new TestRepository(resolve(positionals[0]))
  const show = (call, answer) => values.answers && console.log(`> ${call}\n${answer}\n`)
  const [stops, rows] = [[], {}]
  try {
    const t = { teardown: (stop) => stops.unshift(stop) }
    const tasks = values.host ? runHostTasks(t, await HOSTS[values.host](t), show) : runTasks(t, source, show)
    for await (const { task, gateway, shell } of tasks) {
      rows[task] = {
        calls: gateway.calls,
        written: gateway.written,
        read: gateway.read,
        ...(shell && { 'shell calls': shell.calls, 'shell written': shell.written, 'shell read': shell.read }),
      }
    }
  } finally {
    console.table(rows)
    for (const stop of stops) await stop()
  }
}
