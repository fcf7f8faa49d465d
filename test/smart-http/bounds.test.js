import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { connect } from 'node:net'
import t from 'tap'
import { packOf, pushBody, startDoor, ZERO } from '../helpers/door.js'
import { pkt } from '../helpers/pkt.js'
import { seededRandom } from '../helpers/random.js'
import { steppedGit } from '../helpers/stepped-git.js'
import { until } from '../helpers/wait.js'

const door = await startDoor(t, { max_push_bytes: 200_000, stall_timeout: 2 })
const box = await door.sandbox()
const start = box.head
const create = (id, name = 'agent/work') => [[ZERO, id, `refs/heads/${name}`]]
const refs = () => door.bare.git('for-each-ref')

function packWith(files) {
  box.git('checkout', '--quiet', '--detach', start)
  const id = box.commit('Work', files)
  return [id, packOf(box, [id, `^${start}`])]
}

/** A request whose client sends `bytes` and then neither sends nor reads. */
async function stall(service, bytes, length, more = '') {
  const socket = connect(new URL(door.gateway.url).port, '127.0.0.1').on('error', () => {})
  t.teardown(() => socket.destroy())
  await once(socket, 'connect')
  const head = `POST /git/acme/api.git/${service} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ${door.config.tokens.ann}\r\n${more}`
  socket
    .pause()
    .write(
      Buffer.concat([
        Buffer.from(`${head}content-type: application/x-git\r\ncontent-length: ${length}\r\n\r\n`),
        bytes,
      ]),
    )
  return socket
}

const outcomeOf = (tool, after) =>
  until(
    () =>
      door.gateway
        .audit()
        .slice(after)
        .find((record) => record.tool === tool)?.outcome,
  )

t.test('a damaged request gets a clear refusal, and changes nothing', async (t) => {
  const [id, pack] = packWith({ 'b.txt': 'b\n' })
  const [random, before] = [seededRandom(21), refs()]
  // The grant refuses whatever still parses.
  const requests = {
    'git-receive-pack': Buffer.concat([
      Buffer.from(pkt(`shallow ${start}\n`)),
      pushBody(
        [...create(id, 'x'), ...create(id, 'y')],
        Buffer.from(`${pkt('wait')}0000`),
        'report-status push-options',
      ),
    ]),
    'git-upload-pack': Buffer.from(
      `${pkt(`want ${start} ofs-delta\n`)}${pkt('deepen 1')}0000${pkt(`have ${id}\n`)}${pkt('done\n')}`,
    ),
  }
  const spoil = [
    (bytes, at) => bytes.subarray(0, at),
    (bytes, at) => Buffer.concat([bytes.subarray(0, at), Buffer.of(random.below(256)), bytes.subarray(at + 1)]),
    (bytes, at) =>
      Buffer.concat([
        bytes.subarray(0, at),
        Buffer.from(random.pick(['0000', '0001', '0003', 'ffff', '\0', '\n', 'PACK'])),
        bytes.subarray(at),
      ]),
    (bytes, at) => Buffer.concat([bytes.subarray(0, at), bytes.subarray(random.below(bytes.length))]),
  ]
  for (let round = 0; round < 200; round++) {
    const [service, whole] = Object.entries(requests)[Number(round % 4 === 0)]
    const body = random.pick(spoil)(whole, random.below(whole.length))
    await door.post(service, body).catch((error) => {
      // Git may find the fault only after it has begun to answer.
      if (service !== 'git-upload-pack') throw error
    })
  }
  for (const length of [5, 12, 40, pack.length - 1])
    t.match(
      await door.post('git-receive-pack', pushBody(create(id), pack.subarray(0, length))),
      /ng refs\/heads\/agent\/work (malformed_request|invalid_value):/,
    )
  t.match(await door.post('git-receive-pack', pushBody(create(id))), /ng refs\/heads\/agent\/work provenance:/)
  t.strictSame(
    door.gateway.audit().filter(({ outcome }) => outcome === 'internal'),
    [],
  )
  t.strictSame([refs(), door.quarantined()], [before, []])
})

t.test('a push past a limit is refused with that limit', async (t) => {
  const send = ([id, pack]) => door.post('git-receive-pack', pushBody(create(id), pack))
  t.match(await send(packWith({ 'random.bin': randomBytes(300_000) })), 'larger than 200000 bytes (max_push_bytes)')
  t.match(await send(packWith({ 'zeros.bin': Buffer.alloc(50_000_000) })), 'more than the limit of 3200000')
  t.match(
    await send([start, Buffer.from('PACK\0\0\0\x02\x7f\0\0\0', 'latin1')]),
    'objects, more than the limit of 1000000',
  )
  const many = Array.from({ length: 5001 }, (_, at) => create(start, `agent/${at}`)[0])
  t.match(await door.post('git-receive-pack', pushBody(many)), 'at most 5000 refs')
  t.strictSame(door.quarantined(), [])
})

t.test('a client that stalls or leaves ends its git', async (t) => {
  const [id, pack] = packWith({ 'random.bin': randomBytes(100_000) })
  const body = pushBody(create(id), pack)
  for (const outcome of ['stalled', 'cancelled']) {
    const known = door.gateway.audit().length
    const socket = await stall('git-receive-pack', body.subarray(0, 50_000), body.length)
    await until(() => door.quarantined().length > 0)
    if (outcome === 'cancelled') socket.destroy()
    t.equal(await outcomeOf('git:push', known), outcome)
    t.strictSame(door.quarantined(), [])
  }
  door.person.git('config', 'core.compression', '0')
  const large = door.publish({ 'large.bin': randomBytes(20_000_000) })
  const known = door.gateway.audit().length
  const request = Buffer.from(`${pkt('command=fetch')}0001${pkt(`want ${large}`)}${pkt('done')}0000`)
  await stall('git-upload-pack', request, request.length, 'git-protocol: version=2\r\n')
  t.equal(await outcomeOf('git:fetch', known), 'stalled')
})

t.test('a kill at any step ends in a refusal or a complete push, and leaves no quarantine', async (t) => {
  const git = await steppedGit()
  const killed = await startDoor(t, { options: { env: git.env } })
  const work = await killed.sandbox()
  const seen = new Set()
  for (let [at, isOver] = [0, false]; !isOver; at++) {
    const commit = work.commit(`Work ${at}`, { 'b.txt': `${at}\n` })
    const push = () => work.ask('push', killed.url(), 'HEAD:refs/heads/agent/work')
    const ended = []
    const first = await git.during(push, async ({ when, command }) => {
      if (
        when !== 'after' ||
        ended.length > at ||
        (ended.length === 0 && command !== 'index-pack') ||
        ended.push(command) <= at
      )
        return
      seen.add(command)
      killed.gateway.child.kill('SIGKILL')
      await killed.gateway.exited
    })
    isOver = ended.length <= at
    t.equal(first.code === 0, isOver)
    await git.allEnded()
    if (!isOver) await killed.start()
    await until(() => killed.quarantined().length === 0)
    t.equal((await push()).code, 0, `after ${ended.at(-1)}`)
    t.strictSame([killed.tip('agent/work'), killed.clone.tryGit('fsck', '--no-dangling').status], [commit, 0])
  }
  t.ok(seen.has('index-pack') && seen.has('push'))
  work.commit('Undo', { 'b.txt': null })
  work.git('reset', '--quiet', '--hard', 'origin/main')
  t.match(
    await work.ask('push', '--force', killed.url(), 'HEAD:agent/work'),
    { code: 0 },
    "all that it pushed is still the caller's own",
  )
})
