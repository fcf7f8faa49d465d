import { spawn } from 'node:child_process'
import { createHash, randomUUID } from 'node:crypto'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { cleanEnvironment, tempFolder } from '../helpers/repository.js'
import { serve, writeFile } from '../helpers/team.js'

/**
 * A bare copy of `source`, served by `git http-backend` to whoever has the token, with the LFS batch API beside it.
 * `hold()` makes requests wait until the function that it returns is called.
 */
export async function startGitHost(t, source) {
  const root = tempFolder()
  const token = `$(${randomUUID()}) "%s\\`
  const expected = `Basic ${Buffer.from(`x-access-token:${token}`).toString('base64')}`
  let held
  const host = {
    bare: source.clone({ path: join(root, 'repo.git'), flags: ['--bare'] }),
    /** As an editor on Windows would save it. */
    tokenFile: writeFile('the token', `\uFEFF${token}\r\n`),
    requests: [],
    lfsObjects: new Map(),
    hold() {
      let release
      held = new Promise((resolve) => {
        release = resolve
      })
      return release
    },
  }
  const server = await serve(t, async (request, response) => {
    const seen = { url: request.url, headers: request.headers, closed: false }
    host.requests.push(seen)
    response.on('close', () => {
      seen.closed = true
    })
    await held
    if (seen.closed) return
    if (request.headers.authorization !== expected) response.writeHead(401, { 'www-authenticate': 'Basic' }).end()
    else if (request.url.includes('/info/lfs/')) await answerLfs(host, request, response)
    else await answerGit(root, request, response)
  })
  return Object.assign(host, { url: `${server.url}/repo.git` })
}

async function answerGit(root, request, response) {
  const [PATH_INFO, QUERY_STRING = ''] = request.url.split('?')
  const backend = spawn('git', ['http-backend'], {
    env: {
      ...cleanEnvironment(),
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: '1',
      REMOTE_USER: 'gateway',
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers['content-type'] ?? '',
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'] ?? '',
      PATH_INFO,
      QUERY_STRING,
    },
  })
  request.pipe(backend.stdin).on('error', () => {})
  const output = await buffer(backend.stdout)
  const end = output.indexOf('\r\n\r\n')
  const lines = output.subarray(0, end).toString().split('\r\n')
  const { Status = '200', ...headers } = Object.fromEntries(lines.map((line) => line.split(': ')))
  response.writeHead(Number.parseInt(Status, 10), headers).end(output.subarray(end + 4))
}

async function answerLfs({ url, lfsObjects }, request, response) {
  const body = await buffer(request)
  const name = request.url.split('/').at(-1)
  if (request.method === 'PUT') lfsObjects.set(createHash('sha256').update(body).digest('hex'), body)
  if (name !== 'batch') return response.writeHead(lfsObjects.has(name) ? 200 : 404).end(lfsObjects.get(name))
  const { operation, objects } = JSON.parse(body)
  const answers = objects.map((object) =>
    operation === 'download' && !lfsObjects.has(object.oid)
      ? { ...object, error: { code: 404, message: 'No such object' } }
      : { ...object, actions: { [operation]: { href: `${url}/info/lfs/objects/${object.oid}` } } },
  )
  response.writeHead(200, { 'content-type': 'application/vnd.git-lfs+json' }).end(JSON.stringify({ objects: answers }))
}
