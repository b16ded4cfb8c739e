// Subclasses in another module. Against a resilient Store, their layout is known only at run time.
import Store

public class Offshore: Account {
    public var country: String = "nowhere in particular"
}

public class Crate<Item>: Box<[Item]> {
    public var spare: Item? = nil
}

extension Account {
    public convenience init(cents: Int) { self.init(balance: cents / 100) }
}

@_cdecl("branch_make_particle")
public func makeLateParticle() -> UnsafeMutableRawPointer {
    Unmanaged.passRetained(Particle(energy: 5)).toOpaque()
}
