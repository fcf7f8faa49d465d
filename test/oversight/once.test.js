import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { Visitor } from '../helpers/visitor.js'
import { until } from '../helpers/wait.js'
import { guardedTeam, request } from './guarded.js'

const second = { repositories: ['*'], oversight: 'approve' }
const team = await guardedTeam(t, { console: true, principals: { second } })
const { host, tip, pushes, branch } = team
let gateway = await team.start()

/** A new request, and the click that approves it. */
async function waiting(name) {
  const commit = branch(name)
  const id = await request(await gateway.as('agent'), name)
  return { id, commit, before: pushes(), click: await (await Visitor.signedIn(gateway, 'lead')).openApproval(id) }
}

/** Stops the next push at one of the host's hooks, which ends with `code` once it is released. */
function holdAt(hook, code) {
  const path = join(host.bare.path, 'hooks', hook)
  mkdirSync(join(host.bare.path, 'hooks'), { recursive: true })
  const script = `#!/bin/sh\ntouch "$0.reached"\nwhile [ -e "$0" ]; do sleep 0.1; done\nexit ${code}\n`
  writeFileSync(path, script, { mode: 0o755 })
  return { reached: () => existsSync(`${path}.reached`), release: () => rmSync(path) }
}

/** Kills the gateway at a moment after the click, starts another, and gives the page once that has settled it. */
async function killAt({ reached, release }, { id, click }) {
  const answer = click().catch(() => 'no answer')
  await until(reached)
  gateway.child.kill('SIGKILL')
  await answer
  release()
  gateway = await team.start()
  const lead = await Visitor.signedIn(gateway, 'lead')
  return until(
    async () => /role="status">(.*(?:and sent|was not sent).*)/.exec((await lead.get(`/approvals/${id}`)).text)?.[1],
  )
}

t.test('two approvers click at once on two replicas, and the commit is sent once', async (t) => {
  const { id, commit, before, click } = await waiting('agent/raced')
  const other = await (await Visitor.signedIn(await team.start({}, t), 'second')).openApproval(id)
  const answers = await Promise.all([click(), other()])
  t.same(answers.map(({ status }) => status).sort(), [303, 409])
  t.match(answers.find(({ status }) => status === 409).text, 'It can no longer be decided')
  t.same([tip('agent/raced'), pushes()], [commit, before + 1])
})

t.test('a double click sends once', async (t) => {
  const { commit, before, click } = await waiting('agent/twice')
  await Promise.all([click(), click()])
  t.same([tip('agent/twice'), pushes()], [commit, before + 1])
})

t.test('killed between approval and push, the next gateway sends the approved commit', async (t) => {
  const approval = await waiting('agent/early')
  branch('agent/early', { 'later.txt': 'unseen\n' }, { from: 'agent/early' })
  const seen = host.requests.length
  const moment = { reached: () => host.requests.length > seen, release: host.hold() }
  t.match(await killAt(moment, approval), 'approved by lead and sent')
  t.same([tip('agent/early'), pushes()], [approval.commit, approval.before + 1])
})

t.test('killed after the push has arrived, the next gateway only takes note', async (t) => {
  const approval = await waiting('agent/late')
  t.match(await killAt(holdAt('post-receive', 0), approval), 'approved by lead and sent')
  t.same([tip('agent/late'), pushes()], [approval.commit, approval.before + 1])
})

t.test('killed during a push that never arrives, the next gateway does not send again', async (t) => {
  const approval = await waiting('agent/lost')
  t.match(await killAt(holdAt('pre-receive', 1), approval), 'was not sent')
  t.same([tip('agent/lost'), pushes()], ['', approval.before + 1])
})
