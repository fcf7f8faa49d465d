// Times the console's pages on gateways with more and more repositories, each of which has a task.
// Usage: node bench/console.js [sizes, by default 250 300 1000]
import { cpSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { TestRepository, tempFolder } from '../test/helpers/repository.js'
import { startTeam } from '../test/helpers/team.js'
import { Visitor } from '../test/helpers/visitor.js'
import { withTeardown } from './harness/command.js'

const ROUNDS = 5
const author = { name: 'Agent', email: 'agent@example.com' }
const principals = {
  agent: { mode: 'local-write', repositories: ['*'], author },
  lead: { repositories: ['*'], oversight: 'view' },
}
const startOn = (t, repositories) =>
  startTeam(t, { console: true, mode: 'local-write', rate_limit: 0, timeout: 300, repositories, principals })

/** A repository in which an agent has made a branch and three commits. */
const model = await withTeardown(async (t) => {
  const repo = TestRepository.create({ 'a.txt': 'a\n' })
  const agent = await (await startOn(t, { api: { path: repo.path } })).as('agent')
  const call = (tool, args) => agent.text(tool, { repo_path: 'api', ...args })
  await call('git_create_branch', { branch_name: 'task' })
  await call('git_checkout', { branch_name: 'task' })
  for (const content of ['1\n', '2\n', '3\n']) {
    await call('write_file', { path: 'a.txt', content })
    await call('git_commit', { message: 'Work', paths: ['a.txt'] })
  }
  return repo
})

async function timePages(t, size) {
  const folder = tempFolder()
  const repositories = {}
  for (let at = 0; at < size; at++) {
    repositories[`r${at}`] = { path: join(folder, `r${at}`) }
    cpSync(model.path, join(folder, `r${at}`), { recursive: true })
  }
  const lead = await Visitor.signedIn(await startOn(t, repositories), 'lead')
  t.teardown(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }))
  const time = async (path, expected) => {
    const started = performance.now()
    const { text } = await lead.get(path)
    if (!text.includes(expected)) throw new Error(`${path} lacks '${expected}': ${text}`)
    return Math.round(performance.now() - started)
  }
  const median = async (path, expected) => {
    const times = []
    while (times.length < ROUNDS) times.push(await time(path, expected))
    return times.sort((a, b) => a - b)[(ROUNDS - 1) / 2]
  }
  return {
    repositories: size,
    'activity, first time': await time('/activity', 'git_commit'),
    activity: await median('/activity', 'git_commit'),
    'tasks, first time': await time('/tasks', '3 commits'),
    'activity, searching all': await median('/activity?principal=nobody', 'No write matches'),
    tasks: await median('/tasks', size > 25 ? `Page 1 of ${Math.ceil(size / 25)}` : '3 commits'),
  }
}

const rows = []
for (const size of process.argv.length > 2 ? process.argv.slice(2).map(Number) : [250, 300, 1000])
  rows.push(await withTeardown((t) => timePages(t, size)))
console.log(`Milliseconds, the median of ${ROUNDS}`)
console.table(rows)
