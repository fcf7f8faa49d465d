import fc from 'fast-check'

/** Checks a property with a fixed seed, so that a failure repeats. The last argument throws when it does not hold. */
export function holds(t, numRuns, ...generatorsThenCheck) {
  return t.resolves(
    fc.assert(fc.asyncProperty(...generatorsThenCheck), { seed: 20_260_728, numRuns }),
    `holds in ${numRuns} cases`,
  )
}

/** A text as a stream whose chunks have these lengths, over and over. */
export async function* inChunks(text, lengths) {
  const characters = [...text]
  for (let at = 0, turn = 0; at < characters.length; turn++) {
    const end = at + lengths[turn % lengths.length]
    yield characters.slice(at, end).join('')
    at = end
  }
}

export async function joined(chunks) {
  let text = ''
  for await (const chunk of chunks) text += chunk
  return text
}
