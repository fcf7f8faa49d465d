import fs from 'node:fs'
import { register } from 'node:module'
import { isMainThread } from 'node:worker_threads'

// The conformance suite imports `fs.globSync`, which came with Node 22, for a command that we do not use.
const WITH_GLOB_SYNC = `
  export * from 'node:fs'
  export { default } from 'node:fs'
  export function globSync() { throw new Error('fs.globSync needs Node 22') }`

export function resolve(specifier, context, next) {
  if (specifier !== 'fs' || !context.parentURL?.includes('/conformance/')) return next(specifier, context)
  return { url: `data:text/javascript,${encodeURIComponent(WITH_GLOB_SYNC)}`, shortCircuit: true }
}

if (isMainThread && !fs.globSync) register(import.meta.url)
