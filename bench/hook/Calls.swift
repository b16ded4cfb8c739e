// Prints the nanoseconds that each kind of call takes: the best of several rounds, which take turns.
import Talon
import Target

final class Hook: Counter {
    override func replaced(_ n: Int) -> Int { n &+ 9 }
    override func wrapped(_ n: Int) -> Int { super.wrapped(n) &+ 1 }
    override func stacked(_ n: Int) -> Int { super.stacked(n) &+ 2 }
}

final class Outer: Counter {
    override func stacked(_ n: Int) -> Int { super.stacked(n) &+ 3 }
}

final class Single: Counter {
    override func single(_ n: Int) -> Int { super.single(n) &+ 4 }
}

extension Counter {
    @_dynamicReplacement(for:peer(_:)) func newPeer(_ n: Int) -> Int { peer(n) &+ 1 }
}

@inline(never) public func newFree(_ n: Int) -> Int { hookedFree(n) &+ 1 }
@_dynamicReplacement(for:peerFree(_:)) func newPeerFree(_ n: Int) -> Int { peerFree(n) &+ 1 }

@inline(never) @_optimize(none) func opaque<T>(_ value: T) -> T { value }

let calls: Int = 5_000_000

@inline(__always) func loop(_ call: (Int) -> Int) -> Int {
    var sum: Int = 0
    for _ in 0..<calls { sum = call(sum) }
    return sum
}

@main struct Main {
    static func main() throws {
        let counter: Counter = opaque(Counter())
        try Talon.replace(Hook.self)
        try Talon.replace(Outer.self)
        try Talon.replace(Single.self, on: counter)
        try Talon.replace("Target.hookedFree(_:)", with: "Calls.newFree(_:)")
        precondition(counter.wrapped(0) == 2 && counter.stacked(0) == 6 && counter.peer(0) == 3 && hookedFree(0) == 5)
        let cases: [(String, () -> Int)] = [
            ("plain", { loop { counter.plain($0) } }),
            ("replaced", { loop { counter.replaced($0) } }),
            ("super", { loop { counter.wrapped($0) } }),
            ("stacked", { loop { counter.stacked($0) } }),
            ("object", { loop { counter.single($0) } }),
            ("peer", { loop { counter.peer($0) } }),
            ("plain-direct", { loop { free($0) } }),
            ("direct", { loop { hookedFree($0) } }),
            ("peer-direct", { loop { peerFree($0) } }),
        ]
        var best: [String: Duration] = [:]
        for _ in 0..<7 {
            for (name, run) in cases {
                let taken: Duration = ContinuousClock().measure { _ = opaque(run()) }
                best[name] = min(best[name] ?? taken, taken)
            }
        }
        for (name, taken) in best { print(name, taken / .nanoseconds(calls)) }
    }
}
