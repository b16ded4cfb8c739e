// A small class, and Swift's own ways to use it, for the benchmark to stand beside.

open class Particle {
    public var energy: Int
    public var charge: Int = 0
    @inline(never) public init(energy: Int) { self.energy = energy }
}

public final class Bystander {
    public var energy: Int
    @inline(never) public init(energy: Int) { self.energy = energy }
}

/// The optimiser cannot see through it, so what it is given escapes and goes on the heap.
@inline(never) @_optimize(none)
func consume(_ object: AnyObject) {}

@_cdecl("particles_churn")
public func churn(_ count: Int) {
    for energy in 0..<count { consume(Particle(energy: energy)) }
}

@_cdecl("particles_churn_bystanders")
public func churnBystanders(_ count: Int) {
    for energy in 0..<count { consume(Bystander(energy: energy)) }
}

@_cdecl("particles_make")
public func make(_ energy: Int) -> UnsafeMutableRawPointer {
    Unmanaged.passRetained(Particle(energy: energy)).toOpaque()
}

@_cdecl("particles_mirror")
public func mirror(_ object: UnsafeRawPointer, _ count: Int) -> Int {
    let particle: Particle = Unmanaged<Particle>.fromOpaque(object).takeUnretainedValue()
    var sum: Int = 0
    for _ in 0..<count { sum += Mirror(reflecting: particle).descendant("charge") as! Int }
    return sum
}
