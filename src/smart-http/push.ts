import { GatewayError } from '../errors.js'
import { isValidRefName } from '../git/refs.js'
import { openQuarantine } from '../journal/quarantine.js'
import { visible } from '../output/human.js'
import { awaitDecisions } from './decisions.js'
import { AGENT } from './fetch.js'
import type { RefReport } from './jobs/push.js'
import { FLUSH, onBand, PacketReader, packet } from './pkt-line.js'
import { type Command, type PushRequest, readPushRequest } from './push-request.js'
import { takePack } from './upload.js'
import type { Look } from './views.js'
import type { Visit } from './visit.js'

const MOST_COMMAND_BYTES = 8 * 1024 ** 2
const LONGEST_REASON = 2000
const KEEP_ALIVE_MS = 1000

type Refusal = NonNullable<RefReport['refusal']>

export async function advertisePush({ exchange, door, name }: Visit): Promise<void> {
  const { refs, objectFormat, failure } = await door.views.now(name)
  if (failure)
    throw new GatewayError(
      'unavailable',
      `The gateway could not learn the host's present refs, so nothing can be pushed now. Retry later.\n${failure}`,
    )
  // libgit2 fails when object-format comes last.
  const abilities = `report-status delete-refs side-band-64k quiet atomic ofs-delta no-thin push-options object-format=${objectFormat} ${AGENT}`
  const listed = refs.length > 0 ? refs : [['capabilities^{}', '0'.repeat(objectFormat === 'sha1' ? 40 : 64)]]
  const lines = listed.map(([ref, id], at) => packet(`${id} ${ref}${at === 0 ? `\0${abilities}` : ''}\n`))
  exchange.begin(200, 'application/x-git-receive-pack-advertisement')
  exchange.send(Buffer.concat([packet('# service=git-receive-pack\n'), FLUSH, ...lines, FLUSH]))
}

/** Answers with 200 whatever happens, since git hides the body of any other. Then it throws the first refusal. */
export async function answerPush(visit: Visit): Promise<void> {
  const { exchange, record, name } = visit
  const reader = new PacketReader(exchange.read, MOST_COMMAND_BYTES)
  const request = await readPushRequest(reader)
  const { commands, capabilities, options } = request
  const begin = (): void => exchange.begin(200, 'application/x-git-receive-pack-result')
  record.args = { repo_path: name, refs: commands, ...(options.length > 0 && { options }) }
  if (commands.length === 0) {
    record.tool = 'git:refs'
    return begin()
  }
  const hasBands = capabilities.includes('side-band-64k')
  const say = (line: string): void => void (hasBands && exchange.send(onBand('message', `${visible(line)}\n`)))
  let keepAlive: NodeJS.Timeout | undefined
  const onReceived = async (): Promise<void> => {
    await exchange.skipBody()
    begin()
    keepAlive ??= setInterval(() => hasBands && exchange.send(onBand('data', '')), KEEP_ALIVE_MS)
  }
  let reports: RefReport[]
  let failure: unknown
  try {
    reports = await receive(visit, request, reader, onReceived, say)
    if (options.includes('wait')) {
      visit.door.awaiting.inc()
      reports = await awaitDecisions(visit, reports, say).finally(() => visit.door.awaiting.dec())
    }
  } catch (error) {
    failure = error
    const { code, message } =
      error instanceof GatewayError && error.code !== 'internal'
        ? error
        : new GatewayError('internal', `The gateway's log has the cause under request ${record.requestId}.`)
    reports = commands.map(({ ref }) => ({ ref, refusal: { rule: code, code, text: message } }))
    await onReceived().catch(() => {})
  } finally {
    clearInterval(keepAlive)
  }
  const lines = reports.map(({ ref, refusal }) => (refusal ? `ng ${ref} ${reasonOf(visit, refusal)}\n` : `ok ${ref}\n`))
  const report = Buffer.concat([...['unpack ok\n', ...lines].map(packet), FLUSH])
  begin()
  exchange.send(hasBands ? Buffer.concat([onBand('data', report), FLUSH]) : report)
  exchange.end()
  const refusal = reports.find((one) => one.refusal && one.refusal.rule !== 'atomic')?.refusal
  if (failure || refusal) throw failure ?? new GatewayError(refusal?.code ?? 'internal', refusal?.text ?? '')
}

/** One line, which keeps the start and the way out of a long text. */
function reasonOf({ door }: Visit, { rule, text, approval, code }: Refusal): string {
  const lines = text.replace(/^approval_\w+: /, '').split('\n')
  const last = lines.pop() ?? ''
  const start = lines.map((line) => (/[.:]$/.test(line) ? line : `${line}.`)).join(' ')
  const url = code === 'approval_pending' && approval && door.gateway.approvalUrl(approval)
  const parts = [
    `${rule}:`,
    ...[start, last].map((part) => (part.length > LONGEST_REASON ? `${part.slice(0, LONGEST_REASON)}...` : part)),
  ]
  return visible([...parts, url && `A person can review it at ${url}`].filter(Boolean).join(' '))
}

/** What can be refused by its name alone. The format comes before any pattern, since `agent/../main` would match. */
function refusalOfName({ ref, before, after }: Command, { objectFormat }: Look): Refusal | undefined {
  const name = /^refs\/(?:heads|tags)\/(.*)$/s.exec(ref)?.[1]
  const refuse = (text: string): Refusal => ({ rule: 'name', code: 'ref_not_allowed', text })
  if (name === undefined) return refuse('Only branches and tags can be pushed. Push to refs/heads/<name>.')
  if (!isValidRefName(name) || /^(-|HEAD$|@$|refs\/)/.test(name))
    return refuse('Use a plain name such as feature/login.')
  const length = objectFormat === 'sha1' ? 40 : 64
  return [before, after].some((id) => id && id.length !== length)
    ? refuse(`This repository has ${objectFormat} ids.`)
    : undefined
}

async function receive(
  visit: Visit,
  { commands, capabilities, options }: PushRequest,
  reader: PacketReader,
  onReceived: () => Promise<void>,
  say: (line: string) => void,
): Promise<RefReport[]> {
  const { door, name, root } = visit
  // A host may take one as an order to skip its checks, or to merge.
  if (options.some((option) => option !== 'wait'))
    throw new GatewayError('invalid_value', "The only push option is 'wait'. Push without the others.")
  const look = await door.views.recent(name, Infinity)
  const atomic = capabilities.includes('atomic')
  const misnamed = new Map(commands.map((command) => [command.ref, refusalOfName(command, look)]))
  const named = commands.filter(({ ref }) => !misnamed.get(ref))
  const isStopped = named.length === 0 || (atomic && named.length < commands.length)
  const judged = isStopped ? [] : await throughGate(visit, look, reader, named, atomic, onReceived, say)
  await onReceived()
  // Reads of the checkout see a push to the branch that it follows.
  const followed = root.settings?.branch ? `refs/heads/${root.settings.branch}` : look.head
  if (judged.some(({ ref, refusal }) => ref === followed && !refusal)) await door.views.fetch(name).catch(() => {})
  const byRef = new Map(judged.map((report) => [report.ref, report]))
  const held: Refusal = {
    rule: 'atomic',
    code: 'ref_not_allowed',
    text: 'The push is atomic, and another of its refs was refused.',
  }
  return commands.map(({ ref }) => byRef.get(ref) ?? { ref, refusal: misnamed.get(ref) ?? held })
}

async function throughGate(
  visit: Visit,
  look: Look,
  reader: PacketReader,
  commands: Command[],
  atomic: boolean,
  onReceived: () => Promise<void>,
  say: (line: string) => void,
): Promise<RefReport[]> {
  const quarantine = openQuarantine(look.commonDir)
  try {
    if (commands.some(({ after }) => after)) await takePack(visit, look, reader, quarantine)
    await onReceived()
    // The protocol has no flag for a forced push: git refuses an unforced one by itself.
    const wanted = commands.map(({ ref, before, after }) => ({ ref, after, expected: before, force: true }))
    const { reports, messages } = await visit.inWorker('push', { wanted, atomic, folder: quarantine.path })
    for (const line of messages) say(line)
    return reports
  } finally {
    quarantine.remove()
  }
}
