// Tap puts its coverage loader into every Node child. That triples a gateway's start, and is not how users run it.
import processOnSpawn from 'process-on-spawn'

processOnSpawn.removeAllListeners()
