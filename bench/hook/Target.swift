// The functions whose calls are timed.

open class Counter {
    public final let step: Int
    public init() { step = 1 }
    @inline(never) open func plain(_ n: Int) -> Int { n &+ step }
    @inline(never) open func replaced(_ n: Int) -> Int { n &- step }
    @inline(never) open func wrapped(_ n: Int) -> Int { n ^ step }
    @inline(never) open func stacked(_ n: Int) -> Int { n | step }
    @inline(never) open func single(_ n: Int) -> Int { n &* step }
    @inline(never) open dynamic func peer(_ n: Int) -> Int { n &+ step &* 2 }
}

@inline(never) public func free(_ n: Int) -> Int { n &+ 3 }
@inline(never) public func hookedFree(_ n: Int) -> Int { n &+ 4 }
@inline(never) public dynamic func peerFree(_ n: Int) -> Int { n &+ 5 }
