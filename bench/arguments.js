// Calls every tool with generated arguments, from its schema and against it, next to decoy files outside the roots.
// Usage: node bench/arguments.js [--calls 100] [--seed 1]    (calls for each tool)
import { Compile } from 'typebox/compile'
import { startGateway } from '../test/helpers/gateway.js'
import { post, rpc } from '../test/helpers/http.js'
import { seededRandom } from '../test/helpers/random.js'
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
    const flags = ['--mode', 'full', '--rate-limit', '0', '--workers', '1', ...sandbox.flags]
    const gateway = await startGateway(t, flags, sandbox.surroundings)
    const { tools } = (await post(gateway, rpc('tools/list', {}))).json.result
    const counts = { tools: tools.length, calls: 0, results: 0, errors: 0, 'refused for their shape': 0 }
    const succeeded = new Set()
    const problems = []
    for (const tool of tools) {
      const output = tool.outputSchema && Compile(tool.outputSchema)
      let session
      for (let at = 0; at < calls; at++) {
        if (at % CALLS_PER_REPOSITORY === 0) session = await startAfresh(gateway, sandbox, random)
        const valid = fromSchema(tool.inputSchema, { sandbox, session, random })
        const broken = random.chance(AGAINST_SHARE) ? againstSchema(tool.inputSchema, valid, random) : undefined
        const args = broken ?? valid
        const reply = await callAndConfirm(gateway, tool.name, args)
        const flaw = flawOf(reply, broken !== undefined, output) ?? sandbox.trespass()
        if (flaw) problems.push(`${tool.name} ${JSON.stringify(args).slice(0, 400)}: ${flaw}`)
        counts.calls++
        counts[reply.rpcCode ? 'refused for their shape' : reply.isError ? 'errors' : 'results']++
        if (!reply.isError) succeeded.add(tool.name)
      }
    }
    await gateway.stop()
    return {
      figures: { Arguments: { ...counts, 'tools that gave a result': succeeded.size } },
      problems: [...problems, ...loggedErrors(gateway), ...sandbox.leftovers()],
    }
  })
}

/** A new repository, with a session that owns a worktree and has something to undo. */
async function startAfresh(gateway, sandbox, random) {
  sandbox.renew(random)
  const { text } = await callTool(gateway, 'session_start', { repo_root: sandbox.repository })
  const [, session_id] = /ID: (\S+)/.exec(text)
  await callTool(gateway, 'worktree_add', { session_id, name: 'own', branch: 'own', base_branch: 'side' })
  return session_id
}

async function callAndConfirm(gateway, name, args) {
  const reply = await callTool(gateway, name, args)
  const confirmation_id = reply.structured?.confirmation_id
  return confirmation_id ? callTool(gateway, name, { ...args, confirmation_id }) : reply
}

function flawOf({ status, rpcCode, isError, text, structured }, isBroken, output) {
  const start = text.slice(0, 300)
  if (status !== 200) return `HTTP ${status}: ${start}`
  if (UNEXPECTED.test(text) || /worker that ran this call ended|call timed out/.test(text)) return start
  if (text.includes(CANARY)) return `shows a decoy's content: ${start}`
  if (Buffer.byteLength(text) > MAX_OUTPUT_BYTES) return `${Buffer.byteLength(text)} bytes of text`
  if (isBroken !== (rpcCode === INVALID_PARAMS)) return `${isBroken ? 'accepted' : 'refused'} for its shape: ${start}`
  if (!isError && output && !output.Check(structured)) return `does not fit its output schema: ${start}`
}

if (process.argv[1] === import.meta.filename) await runAsCommand({ defaults: { calls: 100, seed: 1 } }, tryArguments)
