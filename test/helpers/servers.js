import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { connect } from 'node:net'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Agent } from 'undici'
import { tempFolder } from './repository.js'
import { freePort, writeFile } from './team.js'
import { until } from './wait.js'

export const deployPath = (name) => fileURLToPath(new URL(`../../deploy/${name}`, import.meta.url))

/** A file under deploy/ with this machine's addresses and paths put in. Each replaced text must be there. */
export function deployFile(name, replacements = {}) {
  return Object.entries(replacements).reduce(
    (text, [from, to]) => {
      if (!text.includes(from)) throw new Error(`deploy/${name} no longer holds ${from}`)
      return text.replaceAll(from, to)
    },
    readFileSync(deployPath(name), 'utf8'),
  )
}

/** Starts a server and waits until its port is open. `t.teardown` stops it. */
export async function startServer(t, port, program, args, signal = 'SIGKILL') {
  const child = spawn(program, args, { env: { PATH: `${process.env.PATH}:/usr/sbin` }, stdio: 'pipe' })
  await once(child, 'spawn')
  const exited = once(child, 'exit')
  const server = {
    child,
    port,
    output: '',
    async stop() {
      child.kill(signal)
      await exited
    },
  }
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      server.output += chunk
    })
  }
  t.teardown(server.stop)
  await until(() => {
    if (child.exitCode !== null) throw new Error(`${program} ended: ${server.output}`)
    return isOpen(port)
  })
  return server
}

export function isOpen(port) {
  const socket = connect(port, '127.0.0.1')
  return once(socket, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy())
}

export async function startRedis(t, port) {
  port ??= await freePort()
  const args = ['--bind', '127.0.0.1', '--port', String(port), '--save', '', '--dir', tempFolder()]
  return Object.assign(await startServer(t, port, 'redis-server', args), { url: `redis://127.0.0.1:${port}` })
}

/** Writes key.pem and cert.pem for 127.0.0.1. */
export function makeCertificate(folder) {
  const command =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -days 1 ' +
    '-subj /CN=localhost -addext subjectAltName=IP:127.0.0.1'
  execFileSync('openssl', command.split(' '), { cwd: folder, stdio: 'pipe' })
}

/** deploy/nginx/nginx.conf before these gateways. `options` make `fetch` trust its certificate. */
export async function startNginx(t, gateways, port) {
  const folder = tempFolder()
  port ??= await freePort()
  makeCertificate(folder)
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`)
  const text = deployFile('nginx/nginx.conf', {
    'worker_processes auto': 'worker_processes 1',
    '/run/nginx.pid': 'nginx.pid',
    'access_log /dev/stdout': `${temporary.join(' ')} access_log access.log`,
    'server gateway:8787;': gateways.map(({ url }) => `server ${new URL(url).host};`).join(' '),
    'listen 443': `listen 127.0.0.1:${port}`,
    '/etc/nginx/tls': folder,
  })
  const args = ['-p', folder, '-c', writeFile('nginx.conf', text, folder), '-g', 'daemon off;']
  const server = await startServer(t, port, 'nginx', args, 'SIGTERM')
  const ca = readFileSync(join(folder, 'cert.pem'))
  const from = (localAddress) => ({ dispatcher: new Agent({ connect: { ca }, localAddress }) })
  return Object.assign(server, {
    url: `https://127.0.0.1:${port}`,
    options: from('127.0.0.1'),
    from,
    certificate: join(folder, 'cert.pem'),
    accessLog: () => readFileSync(join(folder, 'access.log'), 'utf8'),
  })
}
