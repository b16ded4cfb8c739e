import Talon

final class Order {
    nonisolated(unsafe) static var deinits: Int = 0
    deinit { Order.deinits += 1 }
}

nonisolated(unsafe) var latest: Order?

func churn() {
    for _ in 0..<100 {
        latest = Order()
        latest = nil
    }
}

let orders: Pool = try Talon.pool(Order.self, capacity: 16)
churn()
print(orders.statistics, Order.deinits)
orders.drain()
print(orders.statistics.kept)
do { try Talon.pool(Order.self) } catch { print(error) }
do { try Talon.pool(Order.self, capacity: -1) } catch { print(error) }
try orders.remove()
try orders.remove()

struct Stop: Error {}
try? Talon.withPool(of: Order.self) { _ in throw Stop() }
let reused: Int = try Talon.withPool(of: Order.self) { pool in
    churn()
    return pool.statistics.reused
}
print(reused)
