import { GatewayError } from '../errors.js'
import { MOST_AT_ONCE, readSmallBlob } from './caches/resolver.js'
import type { Repository } from './repository/repository.js'

export interface Piece {
  id: string
  /** One character for each byte. */
  text: string
  isLast: boolean
}

/** The bytes of objects, each in one or more pieces. It starts one git at most. */
export async function* streamObjects(repo: Repository, ids: string[]): AsyncGenerator<Piece> {
  const small =
    ids.length > MOST_AT_ONCE ? [] : await Promise.all(ids.map((id) => readSmallBlob(repo, id, ['blob', 'commit'])))
  for (const [at, text] of small.entries()) if (text !== undefined) yield { id: ids[at] as string, text, isLast: true }
  const others = ids.filter((_, at) => small[at] === undefined)
  if (others.length === 0) return
  let pending = ''
  let current: { id: string; left: number } | undefined
  const input = `${others.join('\n')}\n`
  for await (const chunk of repo.stream('cat-file', ['--batch', '--buffer'], { input, encoding: 'latin1' })) {
    pending += chunk
    while (current ? pending !== '' : pending.includes('\n')) {
      if (!current) {
        const header = pending.slice(0, pending.indexOf('\n'))
        const [id = '', , size] = header.split(' ')
        if (size === undefined) throw new GatewayError('not_found', `Git no longer has the object ${id}.`)
        // A newline follows the content.
        current = { id, left: Number(size) + 1 }
        pending = pending.slice(header.length + 1)
        continue
      }
      const taken = Math.min(current.left, pending.length)
      yield {
        id: current.id,
        text: pending.slice(0, Math.min(taken, current.left - 1)),
        isLast: taken === current.left,
      }
      pending = pending.slice(taken)
      current.left -= taken
      if (current.left === 0) current = undefined
    }
  }
}
