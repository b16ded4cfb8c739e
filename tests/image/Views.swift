import UIKit

@_silgen_name("work") func work()
@_silgen_name("otherWork") func otherWork()

open class MyUIView: UIView {
    open func plain() { work() }
    @objc open func foo() { otherWork() }
    @objc open class func make() { work() }
    @objc open dynamic func bar() { work() }
    @objc @inline(never) public final func sealed() {
        work()
        otherWork()
    }
    @objc open dynamic var peer: NSObject?
    @objc open var other: NSObject?
    open override func layoutSubviews() {}
    open override func obscureMethod() { super.obscureMethod() }
    open override func otherObscureMethod() { work() }
}

open class Fancy: MyUIView {
    open override func foo() {
        otherWork()
        otherWork()
    }
    open override func bar() { otherWork() }
}

open class Model: NSObject, Delegate {
    public override init() { super.init() }
    @objc public init(view: UIView) { super.init() }
    @objc open dynamic func helloWorld() { work() }
    @objc open dynamic func neverCalled() { work() }
    open func didFinish() { work() }
}

open class Holder<Content>: UIView {
    public var content: Content?
    open override func layoutSubviews() { work() }
}

extension Model {
    @objc(renamed:) open func added(_ view: UIView) { work() }
}

extension UIView {
    @objc public func decorate() { work() }
}

@objc public protocol Delegate {
    func didFinish()
    @objc optional static func mayStart()
}

public func drive(_ view: MyUIView, _ model: Model) {
    view.foo()
    view.bar()
    view.sealed()
    view.layoutSubviews()
    model.helloWorld()
    model.added(view)
    work()
}
