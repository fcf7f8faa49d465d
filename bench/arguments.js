// Calls every tool with generated arguments, from its schema and against it, next to decoy files outside the roots.
// Usage: node bench/arguments.js [--calls 100] [--seed 1]    (calls for each tool)
import { Compile } from 'typebox/compile'
import { GitHubStandIn } from '../test/helpers/forge/github.js'
import { teamOn } from '../test/helpers/forge/scenario.js'
import { startGateway } from '../test/helpers/gateway.js'
import { post, rpc } from '../test/helpers/http.js'
import { seededRandom } from '../test/helpers/random.js'
import { bearer, startTeam } from '../test/helpers/team.js'
import { until } from '../test/helpers/wait.js'
import { againstSchema, fromSchema } from './arguments/generate.js'
import { CANARY, Sandbox } from './arguments/sandbox.js'
import { callTool, loggedErrors, MAX_OUTPUT_BYTES, UNEXPECTED } from './harness/call.js'
import { runAsCommand, withTeardown } from './harness/command.js'

const INVALID_PARAMS = -32602
const CALLS_PER_REPOSITORY = 20
const AGAINST_SHARE = 0.2

export function tryArguments({ calls, seed }) {
  return withTeardown(async (t) => {
    const random = seededRandom(seed)
    const sandbox = new Sandbox()
    const counts = { tools: 0, calls: 0, results: 0, errors: 0, 'refused for their shape': 0 }
    const succeeded = new Set()
    const problems = []
    for (const start of [startLocal, startWithForge]) {
      const { gateway, headers, startAfresh } = await start(t, sandbox, random)
      const { tools } = (await post(gateway, rpc('tools/list', {}), headers)).json.result
      for (const tool of tools) {
        const output = tool.outputSchema && Compile(tool.outputSchema)
        let world
        counts.tools++
        for (let at = 0; at < calls; at++) {
          if (at % CALLS_PER_REPOSITORY === 0) world = await startAfresh()
          const valid = fromSchema(tool.inputSchema, { sandbox, random, ...world })
          const broken = random.chance(AGAINST_SHARE) ? againstSchema(tool.inputSchema, valid, random) : undefined
          const args = broken ?? valid
          const reply = await callAndConfirm(gateway, tool.name, args, { headers })
          const flaw = flawOf(reply, broken !== undefined, output) ?? sandbox.trespass()
          if (flaw) problems.push(`${tool.name} ${JSON.stringify(args).slice(0, 400)}: ${flaw}`)
          counts.calls++
          counts[reply.rpcCode ? 'refused for their shape' : reply.isError ? 'errors' : 'results']++
          if (!reply.isError) succeeded.add(tool.name)
        }
      }
      await gateway.stop()
      problems.push(...loggedErrors(gateway))
    }
    return {
      figures: { Arguments: { ...counts, 'tools that gave a result': succeeded.size } },
      problems: [...problems, ...sandbox.leftovers()],
    }
  })
}

/** Every tool that needs no forge. Each new repository has a session that owns a worktree and has something to undo. */
async function startLocal(t, sandbox, random) {
  const flags = ['--mode', 'full', '--rate-limit', '0', '--workers', '1', ...sandbox.flags]
  const gateway = await startGateway(t, flags, sandbox.surroundings)
  async function startAfresh() {
    sandbox.renew(random)
    const { text } = await callTool(gateway, 'session_start', { repo_root: sandbox.repository })
    const [, session_id] = /ID: (\S+)/.exec(text)
    await callTool(gateway, 'worktree_add', { session_id, name: 'own', branch: 'own', base_branch: 'side' })
    return { session: session_id }
  }
  return { gateway, startAfresh }
}

/** The pull request tools, on the tests' stand-in for GitHub. It has one pull request that is ready to merge. */
async function startWithForge(t, sandbox) {
  const host = await GitHubStandIn.start(t)
  const head = host.seed.commit('Work', { 'a.txt': 'one\n' })
  for (const branch of ['side', 'rival', 'own']) host.repo.git('fetch', '--quiet', host.seed.path, `HEAD:${branch}`)
  host.approve(host.addPull({ branch: 'side', title: 'Work', author: 'reviewer', isSettled: true }).number)
  host.check(head, true)
  const config = teamOn(host)
  config.principals = { lead: { ...config.principals.lead, toolsets: ['pull_requests'] } }
  const gateway = await startTeam(t, { ...config, rate_limit: 1_000_000, cache_dir: 'cache' }, sandbox.surroundings)
  const headers = bearer(gateway.config.tokens.lead)
  await until(async () => !(await callTool(gateway, 'read_pull_request', { repo_path: 'api' }, { headers })).isError)
  return { gateway, headers, startAfresh: () => ({ known: { repo_path: 'api', expected_head: head } }) }
}

async function callAndConfirm(gateway, name, args, options) {
  const reply = await callTool(gateway, name, args, options)
  const confirmation_id = reply.structured?.confirmation_id
  return confirmation_id ? callTool(gateway, name, { ...args, confirmation_id }, options) : reply
}

function flawOf({ status, rpcCode, isError, text, structured }, isBroken, output) {
  const start = text.slice(0, 300)
  if (status !== 200) return `HTTP ${status}: ${start}`
  if (UNEXPECTED.test(text) || /worker that ran this call ended|call timed out/.test(text)) return start
  if (text.includes(CANARY)) return `shows a decoy's content: ${start}`
  if (Buffer.byteLength(text) > MAX_OUTPUT_BYTES) return `${Buffer.byteLength(text)} bytes of text`
  // A value out of range is an error result, so that the model sees it.
  const isRefused = rpcCode === INVALID_PARAMS || (isError && text.includes('Invalid arguments for'))
  if (isBroken && !isRefused) return `accepted for its shape: ${start}`
  // These fit the schema and still mean nothing: two names of one argument that disagree, and an empty repository.
  if (!isBroken && rpcCode === INVALID_PARAMS && !/is given twice|repo_path must be given/.test(text))
    return `refused for its shape: ${start}`
  if (!isError && output && !output.Check(structured)) return `does not fit its output schema: ${start}`
}

if (process.argv[1] === import.meta.filename) await runAsCommand({ defaults: { calls: 100, seed: 1 } }, tryArguments)
