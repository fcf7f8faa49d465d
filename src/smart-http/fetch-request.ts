import { encodePackets, malformed, type Packet, type PacketReader } from './pkt-line.js'

const NAMES_OBJECT = /^(want|have|shallow) ([0-9a-f]{40}|[0-9a-f]{64})( .*)?\n?$/
/** These differ between clients, and change nothing in the answer. */
const ABOUT_CLIENT = /(^| )(agent|session-id)=\S*/g

/** One request of a fetch, in either protocol. */
export class FetchRequest {
  readonly command: 'ls-refs' | 'fetch'
  readonly #packets: Packet[]

  private constructor(command: 'ls-refs' | 'fetch', packets: Packet[]) {
    this.command = command
    this.#packets = packets
  }

  static async read(reader: PacketReader, version: 0 | 2): Promise<FetchRequest> {
    const packets: Packet[] = []
    for (let one = await reader.packet(); one !== undefined; one = await reader.packet()) {
      const line = typeof one === 'string' ? one.replace(ABOUT_CLIENT, '') : one
      if (typeof line === 'string' && /^(want|have|shallow)/.test(line) && !NAMES_OBJECT.test(line))
        throw malformed('an object must be named by its whole id')
      if (line !== '' && line !== '\n') packets.push(line)
    }
    const commands = packets.flatMap((line) => /^command=(.*?)\n?$/s.exec(String(line))?.[1] ?? [])
    const [command = 'fetch'] = commands
    if ((command !== 'fetch' && command !== 'ls-refs') || commands.length > (version === 2 ? 1 : 0))
      throw malformed('only ls-refs and fetch are served, one in a request')
    return new FetchRequest(command, packets)
  }

  ids(...kinds: ('want' | 'have' | 'shallow')[]): string[] {
    const named = this.#packets.map((line) => NAMES_OBJECT.exec(String(line)))
    return [
      ...new Set(
        named.flatMap((match) => (match && (kinds as string[]).includes(match[1] ?? '') ? (match[2] as string) : [])),
      ),
    ]
  }

  /** Whether the answer can depend on where the branches are, and not only on what is wanted. */
  get dependsOnBranches(): boolean {
    return (
      this.command === 'ls-refs' ||
      this.#packets.some((line) => /deepen-(not |relative)/.test(String(line)) && !/^want/.test(String(line))) ||
      this.ids('shallow').length > 0
    )
  }

  /**
   * As git gets it. What the client claims to have of `hidden` becomes an id that nothing has: git would otherwise send
   * deltas against those objects, or the parents of such a commit.
   */
  encode(hidden: Set<string>): Buffer {
    const disguise = (line: string): string =>
      line.replace(/(?<=^(?:have|shallow) )[0-9a-f]+/, (id) => (hidden.has(id) ? 'f'.repeat(id.length) : id))
    return encodePackets(this.#packets.map((line) => (typeof line === 'string' ? disguise(line) : line)))
  }
}
