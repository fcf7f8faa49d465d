import processOnSpawn from 'process-on-spawn'

// Tap puts its coverage loader into every Node child. That slows a gateway's start, and is not how users run it.
processOnSpawn.removeAllListeners()

// Only the tests of single modules import the source. Tap's own TypeScript plugin would cost every file two seconds.
if (process.argv[1]?.endsWith('.ts')) await import('tsx')
