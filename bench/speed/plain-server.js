// What the gateway is compared with over HTTP: a Fastify route that starts git for each request, and does nothing else.
import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { fastify } from 'fastify'

const app = fastify()
app.post('/mcp', async () => ({ text: (await promisify(execFile)('git', ['log', '-10'])).stdout }))
process.send(await app.listen({ host: '127.0.0.1', port: 0 }))
process.on('disconnect', () => process.exit())
