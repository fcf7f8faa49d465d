import { randomBytes } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { type AddressInfo, isIPv4, type Socket } from 'node:net'
import { endianness } from 'node:os'
import { hashToken } from './accounts.js'

/** A table that changes while it is read can skip a row. */
const LOOKS = 3

/**
 * Keeps the other users of the machine from a gateway that has no authentication, and that acts with all the rights
 * of the person who started it.
 */
export class OwnUser {
  /** Stands in where the system does not tell whose a connection is. */
  readonly token = randomBytes(24).toString('base64url')
  readonly #owners = new WeakMap<Socket, Promise<number | undefined>>()

  async admits(socket: Socket, token: string | undefined): Promise<boolean> {
    if (token !== undefined && hashToken(token) === hashToken(this.token)) return true
    const owner = this.#owners.get(socket) ?? ownerOfPeer(socket)
    this.#owners.set(socket, owner)
    return [0, process.geteuid?.() ?? 0].includes((await owner) ?? -1)
  }
}

/** Whether this system lists sockets with their owners, as it does if it lists the gateway's own. */
export async function canTellOwners({ address, port }: AddressInfo): Promise<boolean> {
  return (await ownerOf(spellings(address, port))) !== undefined
}

function ownerOfPeer({
  remoteAddress,
  remotePort = 0,
  localAddress,
  localPort = 0,
}: Socket): Promise<number | undefined> {
  if (!remoteAddress || !localAddress) return Promise.resolve(undefined)
  return ownerOf(spellings(remoteAddress, remotePort), spellings(localAddress, localPort))
}

async function ownerOf(near: string[], far?: string[]): Promise<number | undefined> {
  for (let look = 0; look < LOOKS && process.platform === 'linux'; look++) {
    for (const table of ['tcp', 'tcp6']) {
      for (const row of (await readFile(`/proc/net/${table}`, 'latin1').catch(() => '')).split('\n')) {
        const [, own = '', other = '', , , , , uid, , inode] = row.trim().split(/ +/)
        // A socket that its process has closed has no inode, and shows as root's.
        if (near.includes(own) && (far?.includes(other) ?? true) && inode !== '0') return Number(uid)
      }
    }
  }
  return undefined
}

/** An end of a loopback connection as Linux lists it. One with an IPv4 address can belong to an IPv6 socket. */
function spellings(address: string, port: number): string[] {
  const plain = address.replace(/^::ffff:/, '')
  const quad = plain.split('.').map(Number)
  const zeros = (count: number): number[] => Array(count).fill(0)
  const forms = isIPv4(plain) ? [quad, [...zeros(10), 255, 255, ...quad]] : plain === '::1' ? [[...zeros(15), 1]] : []
  return forms.map((bytes) => {
    const words = endianness() === 'LE' ? Buffer.from(bytes).swap32() : Buffer.from(bytes)
    return `${words.toString('hex')}:${port.toString(16).padStart(4, '0')}`.toUpperCase()
  })
}
