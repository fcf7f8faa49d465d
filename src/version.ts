import { createRequire } from 'node:module'

const { name, version } = createRequire(import.meta.url)('#package') as { name: string; version: string }

export const SERVER_INFO = { name, version }
