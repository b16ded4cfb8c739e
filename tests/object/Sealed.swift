// Links Talon and the runtime statically, and is then stripped, so no name is left to find the runtime by.
import CTalon

final class Order { var id: Int = 7 }

nonisolated(unsafe) var latest: Order?

var type: OpaquePointer?
var pool: OpaquePointer?
let field: UnsafeMutablePointer<talon_stored_property> = .allocate(capacity: 1)
precondition(talon_class_find("Sealed.Order", &type, nil) == TALON_OK)
precondition(talon_pool_create(type!, nil, &pool, nil) == TALON_OK)
for _ in 0..<10 {
    latest = nil
    latest = Order()
}
var text: UnsafeMutablePointer<CChar>?
precondition(talon_field_find(type!, "id", field, nil) == TALON_OK)
withUnsafeMutablePointer(to: &latest) {
    let order: talon_value = talon_value(type: type, data: $0)
    precondition(talon_field_copy_description(field, order, TALON_DESCRIPTION_PLAIN, &text, nil) == TALON_OK)
}
print(talon_pool_get_statistics(pool!).reused, String(cString: text!))
