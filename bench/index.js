// The gateway beside bare git and its peers, in one run. A wrong answer from any of them ends it.
// Usage: npm run bench -- [repository] [--peer name=command]... [--no-npm-peer] [--released <built checkout>]
//        [--only stdio|http|pressure|history|pages] [--quick]
import { availableParallelism, cpus } from 'node:os'
import { resolve } from 'node:path'
import { parseArgs } from 'node:util'
import { compareHistory, comparePages } from './speed/history.js'
import { compareThroughput, compareUnderPressure } from './speed/http.js'
import { prepareRepository } from './speed/repository.js'
import { commandPeer, gatewayServer, npmPeer } from './speed/servers.js'
import { compareOverStdio } from './speed/stdio.js'

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    peer: { type: 'string', multiple: true, default: [] },
    'no-npm-peer': { type: 'boolean' },
    released: { type: 'string' },
    only: { type: 'string' },
    quick: { type: 'boolean' },
  },
})
const [rounds, seconds, commits, diffMegabytes] = values.quick ? [3, 0.3, 1100, 1] : [61, 5, 3000, 20]
// `npm run` starts in the package's folder.
const [source, released] = [positionals[0], values.released].map(
  (path) => path && resolve(process.env.INIT_CWD ?? '.', path),
)
const repo = await prepareRepository(source, commits)
console.log(`${source ?? 'A generated history'}: ${repo.git('rev-list', '--count', 'HEAD')} commits`)
console.log(
  `${availableParallelism()} cores (${cpus()[0]?.model}), Node ${process.versions.node}, ${repo.git('version')}`,
)

const wanted = (part) => (values.only ?? part) === part
if (wanted('stdio')) {
  const peers = [
    ...(values['no-npm-peer'] ? [] : [npmPeer(repo)]),
    ...values.peer.map((text) => commandPeer(repo, text)),
  ]
  console.log(`\nOver stdio: milliseconds, the median of ${rounds}`)
  const servers = [gatewayServer(repo), ...(released ? [gatewayServer(repo, [], released)] : []), ...peers]
  console.table(await compareOverStdio(repo, servers, rounds))
}
if (wanted('http')) {
  console.log('\nOver HTTP with 32 connections; the baseline is a Fastify route that starts git for each request')
  console.table(await compareThroughput(repo, seconds, released))
}
if (wanted('pressure')) {
  console.log('\nBeside a busy caller; the baseline is the idle gateway')
  console.table(await compareUnderPressure(repo, seconds))
}
if (wanted('history')) {
  console.log('\nHistory, beside plain git with no commit-graph: milliseconds, and those of CPU with every git')
  console.table(await compareHistory(repo, released))
}
if (wanted('pages')) {
  console.log(`\nAll pages of a diff of about ${diffMegabytes} MB, beside one git diff`)
  console.table(await comparePages(repo, diffMegabytes))
}
