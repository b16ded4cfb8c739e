import Talon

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

let greeter: Greeter = Greeter()
let hook: HookHandle = try Talon.replace(Loud.self)
greeter.hello()  // before, hello, after
hook.remove()
greeter.hello()  // hello
