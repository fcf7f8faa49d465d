import { setTimeout as sleep, setImmediate as tick } from 'node:timers/promises'
import t from 'tap'
import { Admission } from '../../src/gateway/admission.js'
import { Queues } from '../../src/gateway/queues.js'
import { Stop } from '../../src/gateway/stop.js'

/** Calls that run until the test ends them. */
function calls(t, inTurn) {
  const started = []
  const finishers = []
  return {
    started,
    add(key, name, seconds = 60) {
      const stop = new Stop(seconds)
      t.teardown(() => stop.finish())
      const work = () => new Promise((resolve) => started.push(name) && finishers.push(resolve))
      return { stop, done: inTurn(key, stop, work) }
    },
    async finishAll() {
      for (await tick(); finishers.length > 0; await tick()) finishers.shift()()
    },
  }
}

function admitted(t, limits) {
  const admission = new Admission({
    running: 1,
    runningPerCaller: 1,
    runningWhileYielding: 1,
    open: 100,
    openPerCaller: 100,
    ...limits,
  })
  const enterAndRun = (caller, stop, work) => {
    const leave = admission.enter(caller)
    return admission.inTurn(caller, stop, work).finally(leave)
  }
  return { admission, ...calls(t, enterAndRun) }
}

t.test('callers take turns, however many calls one of them queued first', async (t) => {
  const { add, started, finishAll, admission } = admitted(t, {})
  for (const name of ['a1', 'a2', 'a3', 'a4', 'a5', 'b1', 'b2', 'c1']) add(name[0], name)
  await finishAll()
  t.same(started, ['a1', 'a2', 'b1', 'c1', 'a3', 'b2', 'a4', 'a5'])
  t.same([admission.open, admission.running], [0, 0])
})

t.test('one caller cannot take every running place', async (t) => {
  const { add, started, finishAll } = admitted(t, { running: 3, runningPerCaller: 2 })
  for (const name of ['a1', 'a2', 'a3', 'b1', 'b2']) add(name[0], name)
  await tick()
  t.same(started, ['a1', 'a2', 'b1'])
  await finishAll()
  t.equal(started.length, 5)
})

t.test('the queue is bounded for each caller and for all, but a newcomer gets one place', async (t) => {
  const { add, finishAll } = admitted(t, { open: 3, openPerCaller: 2 })
  add('a', 1)
  add('a', 2)
  t.throws(() => add('a', 3), { code: 'busy' })
  add('b', 1)
  t.throws(() => add('b', 2), { code: 'busy' })
  add('c', 1)
  await finishAll()
  t.doesNotThrow(() => add('a', 4))
  await finishAll()
})

t.test('a call that is cancelled while it waits never runs, and gives its place back', async (t) => {
  const { add, started, finishAll, admission } = admitted(t, {})
  const [, waiting] = ['a1', 'a2', 'a3'].map((name) => add('a', name))
  waiting.stop.cancel()
  await t.rejects(waiting.done, { code: 'cancelled' })
  t.equal(admission.open, 2)
  await finishAll()
  t.same(started, ['a1', 'a3'])
})

t.test('a call that is still queued at its deadline is told that the gateway is busy', async (t) => {
  const { add, started, finishAll } = admitted(t, {})
  add('a', 'a1')
  await t.rejects(add('a', 'a2', 0.01).done, { code: 'busy', message: /busy, retry/ })
  await finishAll()
  t.same(started, ['a1'])
})

t.test('writes to one repository run one at a time and in order, beside those to another', async (t) => {
  const queues = new Queues()
  const { add, started, finishAll } = calls(t, (key, stop, work) => queues.inTurn(key, stop, work))
  const [, second] = ['a1', 'a2', 'a3', 'a4', 'b1'].map((name) => add(name[0], name))
  t.same(started, ['a1', 'b1'])
  second.stop.cancel()
  await t.rejects(second.done, { code: 'cancelled' })
  await finishAll()
  t.same(started, ['a1', 'b1', 'a3', 'a4'])
})

t.test('a busy caller yields only while a quiet one is about', async (t) => {
  const admission = new Admission({
    running: 9,
    runningPerCaller: 9,
    runningWhileYielding: 1,
    open: 99,
    openPerCaller: 99,
  })
  const leaves = Array.from({ length: 6 }, () => admission.enter('busy'))
  t.notOk(admission.mustYield('busy'))
  admission.enter('quiet')()
  t.ok(admission.mustYield('busy'))
  t.notOk(admission.mustYield('quiet'))
  for (const leave of leaves.slice(1)) leave()
  t.notOk(admission.mustYield('busy'))
})

t.test('nobody yields to a background task', async (t) => {
  const { admission } = admitted(t, {})
  for (let call = 0; call < 6; call++) admission.enter('busy')
  admission.enter('upkeep', true)
  t.notOk(admission.mustYield('busy'))
})

t.test('calls that were held back start when the quiet caller has gone, though no other call ends', async (t) => {
  const { add, started, finishAll, admission } = admitted(t, { running: 9, runningPerCaller: 9 })
  admission.enter('quiet')()
  for (let call = 0; call < 8; call++) add('busy', call)
  t.ok(started.length < 8)
  while (started.length < 8) await sleep(20)
  t.equal(admission.running, 8)
  await finishAll()
})
