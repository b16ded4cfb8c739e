// A program that knows nothing of Talon.
class Greeter {
    func hello() { print("hello") }
}

Greeter().hello()
