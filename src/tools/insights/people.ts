import type { Identity } from '../../git/process/host.js'

/** With the name and address of their newest commit. */
export interface Person extends Identity {
  times: number[]
  lastTime: number
}

/** Addresses that tools fill in for anyone. */
const SHARED_ADDRESS = /^(?![^@]+@)|^(no-?reply@github\.com|(you|root|unknown)@(example\.com|localhost))$/

/** Authors who share a name or an address are one person. */
export class People {
  readonly #byKey = new Map<string, Person>()

  add({ name, email }: Identity, time: number): void {
    const address = email.toLowerCase()
    const keys = [`name ${name}`, ...(SHARED_ADDRESS.test(address) ? [] : [`address ${address}`])]
    const [person = { name, email, times: [], lastTime: time }, other] = new Set(
      keys.flatMap((key) => this.#byKey.get(key) ?? []),
    )
    if (other) this.#join(person, other)
    for (const key of keys) this.#byKey.set(key, person)
    person.times.push(time)
    if (time >= person.lastTime) Object.assign(person, { name, email, lastTime: time })
  }

  named(name: string): Person | undefined {
    return this.#byKey.get(`name ${name}`)
  }

  all(): Person[] {
    return [...new Set(this.#byKey.values())]
  }

  #join(person: Person, other: Person): void {
    Object.assign(person, other.lastTime > person.lastTime && other, { times: person.times.concat(other.times) })
    for (const [key, known] of this.#byKey) if (known === other) this.#byKey.set(key, person)
  }
}
