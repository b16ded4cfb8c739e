// The Swift library that from_c.c uses.
class Greeter {
    func hello() { print("hello") }
}

class Loud: Greeter {
    override func hello() {
        print("before")
        super.hello()
        print("after")
    }
}

@_cdecl("greet")
public func greet() { Greeter().hello() }
