// Knows nothing of Talon. An Invoice is as big as an Order, so without a pool it gets a dead Order's memory.

final class Order { var id: Int = 0 }
final class Invoice { var id: Int = 0 }

nonisolated(unsafe) var latest: AnyObject?

@inline(never) func address(of object: AnyObject) -> ObjectIdentifier {
    latest = object
    latest = nil
    return ObjectIdentifier(object)
}

let first: ObjectIdentifier = address(of: Order())
let invoice: ObjectIdentifier = address(of: Invoice())
let second: ObjectIdentifier = address(of: Order())
print(first == second && first != invoice ? "pooled" : "shared")
