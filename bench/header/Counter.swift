open class Counter {
    public init() {}
    open func add(_ step: Int) -> Int { step &+ 1 }
    open func scale(_ value: Double, by factor: Double) -> Double { factor }
    @inline(never) public final func seal(_ step: Int) -> Int { step &+ 1 }
}
