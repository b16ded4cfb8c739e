// Functions that the optimiser clones, and calls that land in the clones.

public final class Token { let number = 7 }

@inline(never) func first<T, U>(_ a: T, _ b: U, _ count: Int) -> T {
    sink(b)
    sink(count)
    return a
}

@inline(never) func skipping(_ unused: Int, _ kept: Double, _ last: Int) -> Int { Int(kept) + last }

final class Worker {
    var total = 0
    @inline(never) func withoutSelf(_ a: Int) -> Int { a &* a }
    @inline(never) func withSelf(_ unused: Int, _ a: Int) -> Int {
        total += a
        return total
    }
}

@inline(never) @_optimize(none) func sink<T>(_ value: T) {}

nonisolated(unsafe) var worker = Worker()

public func drive(_ number: Int) -> Int {
    let text = first("text \(number)", Double(number), number + 1)
    return text.count + skipping(number, Double(number), number + 2) + worker.withoutSelf(number + 3)
        + worker.withSelf(number, number + 4)
}
